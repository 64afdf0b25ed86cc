import { parse } from "node:path";
import { words } from "../../launch/command.ts";
import type { Job } from "../job/schema.ts";
import { isDisaggregated } from "../job/shape.ts";
import { vllmCli } from "./backends.ts";
import type { Context } from "./context.ts";
import { gpuCount } from "./layout.ts";
import { clientProfilingEnv } from "./profiling.ts";

/** The traffic at one concurrency. */
export type Round = ReturnType<typeof planRounds>[number];

interface Load {
  concurrency: number;
  prompts: number;
  rate: number | "inf";
  /** Differs from load to load, because repeated prompts would come out of the prefix cache. */
  seed: number;
  save?: { folder: string; file: string };
}

/** The arguments for the interpreter. */
type Runner = (context: Context, load: Load) => string[];

const address = ({ job, site }: Context) => words`--host ${site.nodes[0]!.address} --port ${job.port}`;

/** What vLLM's client and its fork both take. */
function serving(context: Context, { concurrency, prompts, rate, seed, save }: Load, lengths: string[]): string[] {
  const { dataset_name, dataset_path } = context.job.benchmark;
  return words`${address(context)} --endpoint /v1/completions --tokenizer ${context.site.model} --dataset-name ${dataset_name}
    ${dataset_name === "custom" ? words`--dataset-path ${dataset_path}` : lengths}
    --max-concurrency ${concurrency} --num-prompts ${prompts} --request-rate ${rate} --seed ${seed}
    --ignore-eos --percentile-metrics ttft,tpot,itl,e2el --disable-tqdm
    ${save && words`--save-result --result-dir ${save.folder} --result-filename ${save.file}`}`;
}

const vllmBench: Runner = (context, load) => {
  const { isl = 0, osl = 0, random_range_ratio: ratio = 1 } = context.job.benchmark;
  // The setting draws lengths from [ratio × L, L]; vLLM draws them from a range around their middle.
  const middle = (length: number) => Math.round((length * (1 + ratio)) / 2);
  const lengths = words`--random-input-len ${middle(isl)} --random-output-len ${middle(osl)} --random-range-ratio ${(1 - ratio) / (1 + ratio)}`;
  return words`${vllmCli} bench serve --backend openai --model ${context.servedName} ${serving(context, load, lengths)} --temperature 0`;
};

const saBench: Runner = (context, load) => {
  const { isl, osl, random_range_ratio = 0.8, custom_tokenizer, ...settings } = context.job.benchmark;
  const lengths = words`--random-input-len ${isl} --random-output-len ${osl} --random-range-ratio ${random_range_ratio}`;
  return words`-u ${settings.client} --backend dynamo --model ${context.servedName} ${serving(context, load, lengths)} --trust-remote-code
    ${settings.use_chat_template && "--use-chat-template"} ${custom_tokenizer !== undefined && words`--custom-tokenizer ${custom_tokenizer}`}
    ${settings.reuse_http_connections && "--reuse-http-connections"}`;
};

/** SGLang 1.0 renamed its client, and only the interpreter knows which release it has. */
const sglangClient = [
  "import os, runpy, sglang",
  'renamed = os.path.exists(sglang.__path__[0] + "/benchmark/server_traffic.py")',
  'runpy.run_module("sglang.benchmark.server_traffic" if renamed else "sglang.bench_serving", None, "__main__", True)',
].join("; ");

const sglangBench: Runner = (context, { concurrency, prompts, rate, seed, save }) => {
  const { job, site, servedName } = context;
  const { isl, osl, random_range_ratio = 1 } = job.benchmark;
  return words`-c ${sglangClient} --backend sglang-oai --model ${servedName} ${address(context)} --dataset-name random
    --max-concurrency ${concurrency} --num-prompts ${prompts} --random-input-len ${isl} --random-output-len ${osl}
    --random-range-ratio ${random_range_ratio} --request-rate ${rate} --warmup-requests 0 --seed ${seed}
    ${servedName !== site.model && words`--tokenizer ${site.model}`} --output-file ${save ? `${save.folder}/${save.file}` : "/dev/null"}`;
};

const runners = { "vllm-bench": vllmBench, "sa-bench": saBench, "sglang-bench": sglangBench };
const warmUpRate = 250;
const sglangPrompts = 128;

/** Names the traffic, such as `isl_1024_osl_128`. */
export function workloadOf({ benchmark: { dataset_name, dataset_path = "", isl, osl } }: Job): string {
  return dataset_name === "custom" ? `custom_${parse(dataset_path).name}` : `isl_${isl}_osl_${osl}`;
}

export function planRounds(context: Context) {
  const { job, target, site, workers } = context;
  const { type, concurrencies = [], req_rate: rate, num_prompts_mult, num_warmup_mult, extra_args } = job.benchmark;
  if (type === "manual") return [];
  const folder = `${type}_${workloadOf(job)}`;
  const split = isDisaggregated(job) ? `_ctx_${gpuCount(workers, "prefill")}_gen_${gpuCount(workers, "decode")}` : "";
  // The server and its clients read the same key from different variables.
  const { VLLM_API_KEY: key } = target.env;
  const env = { ...(key && { OPENAI_API_KEY: key }), ...target.env, ...clientProfilingEnv(context) };
  const command = (name: string, load: Load) =>
    site.place({ name, argv: [target.python, ...runners[type](context, load), ...extra_args], env });
  return concurrencies.map((concurrency) => {
    const file = `results_concurrency_${concurrency}_gpus_${gpuCount(workers)}${split}.json`;
    const prompts = type === "sglang-bench" ? sglangPrompts : concurrency * num_prompts_mult;
    const warmUps = type === "sglang-bench" ? 0 : concurrency * num_warmup_mult;
    const [load, seed, at] = [{ concurrency, prompts, rate }, concurrency * 3, `at concurrency ${concurrency}`];
    const warmUp = { concurrency, prompts: warmUps, rate: warmUpRate, seed: seed + 1 };
    return {
      concurrency,
      prompts,
      warmUp: warmUps > 0 ? command(`the warm-up ${at}`, warmUp) : undefined,
      measure: command(`${type} ${at}`, { ...load, seed, save: { folder: `${site.out}/${folder}`, file } }),
      /** The same load with no result saved, to fill a timed window. */
      filler: command(`more traffic ${at}`, { ...load, seed: seed + 2 }),
      /** The result's path in the output folder. */
      result: `${folder}/${file}`,
    };
  });
}
