import * as z from "zod";
import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import type { Config } from "../../harness/config/schema.ts";
import { checkSettings, overlay, positive, seconds, sweep } from "../launch/settings.ts";

const backendsOf = {
  gpu: ["flashinfer", "custom", "symm-mem", "quick-reduce", "aiter", "nccl"],
  cpu: ["shared-memory", "gloo"],
} as const;

export const allReduceSchema = z.strictObject({
  tp: z.int().min(2).max(16).optional(),
  num_tokens: sweep.default([8]),
  hidden_size: positive.optional(),
  dtype: z.enum(["bfloat16", "float16", "float32"]).default("bfloat16"),
  device: z.enum(["gpu", "cpu"]).default("gpu"),
  backend: z.enum(["auto", ...backendsOf.gpu, ...backendsOf.cpu]).default("auto"),
  flashinfer_backend: z.enum(["trtllm", "mnnvl", "auto"]).default("trtllm"),
  graph: z.boolean().default(true),
  warmup_iters: z.int().nonnegative().default(3),
  repeats: positive.max(10_000).default(10),
  timeout_secs: seconds.default(600),
});

export type AllReduceInput = z.input<typeof allReduceSchema>;
export type AllReduceSettings = z.output<typeof allReduceSchema> & { tp: number };

export function allReduceSettings(
  config: Config,
  target: ResolvedTarget,
  overrides: AllReduceInput = {},
): AllReduceSettings {
  const visible =
    target.env.CUDA_VISIBLE_DEVICES ?? (target.launch.length > 0 ? undefined : process.env.CUDA_VISIBLE_DEVICES);
  const listed = visible?.match(/[^,\s]+/g)?.length ?? 0;
  const settings = checkSettings(
    "bench.allreduce",
    allReduceSchema,
    overlay(config.bench?.allreduce ?? {}, overrides),
    ({ tp, device, backend }) =>
      [
        tp === undefined && "tp is required: give --tp",
        tp !== undefined &&
          device === "gpu" &&
          visible !== undefined &&
          listed !== tp &&
          `CUDA_VISIBLE_DEVICES must list exactly ${tp} GPUs, but lists ${listed}`,
        backend !== "auto" &&
          !backendsOf[device].some((name) => name === backend) &&
          `backend ${backend} does not run on a ${device.toUpperCase()}: choose auto, ${backendsOf[device].join(", ")}`,
      ].filter((problem) => problem !== false),
  );
  return { ...settings, tp: settings.tp!, graph: settings.graph && settings.device === "gpu" };
}

/** What makes vLLM set a backend up. The worker then hides the others. */
export function backendEnv({ backend, flashinfer_backend }: AllReduceSettings): Record<string, string> {
  const variables: Record<string, Record<string, string>> = {
    flashinfer: { VLLM_ALLREDUCE_USE_FLASHINFER: "1", VLLM_FLASHINFER_ALLREDUCE_BACKEND: flashinfer_backend },
    "symm-mem": { VLLM_ALLREDUCE_USE_SYMM_MEM: "1" },
    "quick-reduce": { VLLM_ROCM_QUICK_REDUCE_QUANTIZATION: "FP" },
    aiter: { VLLM_ROCM_USE_AITER: "1" },
  };
  return variables[backend] ?? {};
}
