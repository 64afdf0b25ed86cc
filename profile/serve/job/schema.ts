import * as z from "zod";
import { settingsSchema } from "../../../harness/config/target.ts";
import { positive, seconds, sweep } from "../../launch/settings.ts";

const line = z
  .union([z.string(), z.number()])
  .transform(String)
  .pipe(z.string().regex(/^[^\p{Cc}]+$/u, "must be one line of text"));
const natural = z.int().nonnegative();
const argumentList = z.array(z.union([z.string(), z.number()]).transform(String)).default([]);
const runnerTypes = ["manual", "vllm-bench", "sa-bench", "sglang-bench"] as const;

const resources = z.strictObject({
  gpu_type: line.optional(),
  gpus_per_node: natural.max(1024).default(4),
  agg_nodes: positive.max(4096).optional(),
  agg_workers: natural.max(4096).optional(),
  prefill_nodes: positive.max(4096).optional(),
  prefill_workers: natural.max(4096).optional(),
  decode_nodes: natural.max(4096).optional(),
  decode_workers: natural.max(4096).optional(),
});

const benchmark = z.strictObject({
  type: z
    .enum(runnerTypes, {
      error: ({ input }) => `Unknown benchmark type: ${input}. Available: ${runnerTypes.join(", ")}`,
    })
    .default("manual"),
  isl: positive.optional(),
  osl: positive.optional(),
  concurrencies: sweep.optional(),
  req_rate: z
    .preprocess(
      (rate) => (rate === Infinity ? "inf" : rate),
      z.union([z.literal("inf"), z.number().positive("must be positive")]),
    )
    .default("inf"),
  random_range_ratio: z.number().positive().max(1).optional(),
  num_prompts_mult: positive.default(10),
  num_warmup_mult: natural.default(2),
  dataset_name: z.enum(["random", "custom"]).default("random"),
  dataset_path: line.optional(),
  custom_tokenizer: line.optional(),
  use_chat_template: z.boolean().default(true),
  reuse_http_connections: z.boolean().default(false),
  client: line.default("/srtctl-benchmarks/sa-bench/benchmark_serving.py"),
  extra_args: argumentList,
  timeout_secs: seconds.default(7200),
});

const window = z.strictObject({ start_step: natural.optional(), stop_step: natural.optional() }).optional();

const profiling = z.strictObject({
  type: z.enum(["none", "torch", "nsys", "nsys-time"]).default("none"),
  prefill: window,
  decode: window,
  aggregated: window,
  extra_nsys_args: argumentList,
  delay_secs: natural.optional(),
  duration_secs: positive.optional(),
  benchmark_duration_secs: seconds.default(300),
});

const slurm = z.strictObject({
  account: line.optional(),
  partition: line.optional(),
  time: line.default("01:00:00"),
  request_gpus: z.boolean().default(true),
  segment: positive.optional(),
  exclusive: z.boolean().default(false),
  directives: z.record(z.string().regex(/^[a-z][a-z-]*$/), z.union([z.literal(true), line])).default({}),
  mounts: z.array(line).default([]),
});

export const jobSchema = z.strictObject({
  name: line.default("goldens-bench"),
  model: z.strictObject({ path: line.optional(), container: line.optional(), precision: line.optional() }).default({}),
  backend: z.enum(["vllm", "sglang", "trtllm"]).default("vllm"),
  frontend: z
    .enum(["vllm", "sglang", "sglangrouter", "dynamo"])
    .transform((name) => (name === "sglangrouter" ? "sglang" : name))
    .optional(),
  frontend_args: argumentList,
  resources: resources.prefault({}),
  workers: z
    .strictObject({ prefill: settingsSchema, decode: settingsSchema, aggregated: settingsSchema })
    .partial()
    .default({}),
  host: line.default("127.0.0.1"),
  port: z.int().min(1).max(65_000).default(8000),
  startup_timeout_secs: seconds.default(1800),
  benchmark: benchmark.prefault({}),
  profiling: profiling.prefault({}),
  slurm: slurm.optional(),
});

/** The settings of `bench serve`, as a user writes them and as they are once checked. */
export type JobInput = z.input<typeof jobSchema>;
export type Job = z.output<typeof jobSchema>;
