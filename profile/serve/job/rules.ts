import type { ResolvedTarget } from "../../../harness/config/resolve-target.ts";
import { hideCredentials, isCredential, type Leaf, variablesIn, withheld } from "../../../harness/secrets.ts";
import { engineOf } from "../plan/workers.ts";
import type { Job } from "./schema.ts";
import { namedWords } from "./secrets.ts";
import {
  frontendOf,
  isDisaggregated,
  modesOf,
  phaseOf,
  poolsOf,
  portsPerWorker,
  profilesBySteps,
  windowOf,
} from "./shape.ts";

type Problems = (string | false | undefined)[];

/** Everything that is wrong with a job whose fields each have the right shape. */
export function jobProblems(job: Job, target: ResolvedTarget): string[] {
  return [deployment, resources, profiling, benchmark, lengths]
    .flatMap((rules) => rules(job, target))
    .filter((problem) => typeof problem === "string");
}

function enginesOf(job: Job, target: ResolvedTarget): ResolvedTarget["engine"][] {
  return [target.engine, ...Object.values(job.workers).map(({ engine }) => engine ?? {})];
}

/** An argument that is merely unknown has no other way to its server, so it is allowed, and hidden in what is stored. */
function credentialKeys(settings: object, { reveal }: ResolvedTarget): string[] {
  const isSure = (leaf: Leaf) => isCredential(leaf) || hideCredentials(leaf[1]) !== leaf[1];
  const sure = withheld(settings, reveal).filter(isSure);
  return [...new Set(sure.map(([name]) => name))];
}

function engineKeys(job: Job, target: ResolvedTarget): string[] {
  const keys = enginesOf(job, target).flatMap(Object.keys);
  return [...new Set(keys.map((key) => key.replaceAll("-", "_")))];
}

function deployment(job: Job, target: ResolvedTarget): Problems {
  const frontend = frontendOf(job);
  const phases: string[] = modesOf(job).map((mode) => phaseOf[mode]);
  return [
    !(job.model.path ?? target.model) && "model.path is required: set it, the config's model, or --model",
    frontend !== "dynamo" && frontend !== job.backend && `frontend ${frontend} cannot serve the ${job.backend} backend`,
    job.model.container &&
      !job.slurm &&
      "model.container needs slurm; without it, use a launch prefix such as docker exec -i",
    job.slurm && target.launch.length > 0 && "slurm and a launch prefix exclude each other",
    ...Object.keys(job.workers).map(
      (phase) => !phases.includes(phase) && `workers.${phase} is set, but the job has no such workers`,
    ),
    ...engineKeys(job, target).map(
      (key) =>
        ["model", "model_path", "host", "port"].includes(key) &&
        `engine.${key} is derived automatically from the job's own settings`,
    ),
    ...enginesOf(job, target)
      .flatMap((engine) => credentialKeys(engine, target))
      .map((key) => `engine.${key} would show in process lists and logs: put it in env`),
    ...[job.frontend_args, job.benchmark.extra_args]
      .flatMap(namedWords)
      .flatMap(([flag, value]) => (isCredential([flag, value]) ? credentialKeys({ [flag]: value }, target) : []))
      .map((flag) => `the value of "--${flag}" would show in process lists and logs: put it in env`),
    ...Object.entries(job.slurm?.directives ?? {}).map(([name, given]) => {
      const text = String(given);
      const variables = Object.fromEntries(name === "export" ? variablesIn(text) : []);
      const isSecret =
        name === "export" ? withheld(variables, target.reveal).length > 0 : hideCredentials(text) !== text;
      return isSecret && `slurm.directives.${name} would put a secret in the batch script: put it in env`;
    }),
  ];
}

function resources(job: Job): Problems {
  const { gpus_per_node: perNode, agg_nodes, agg_workers, prefill_workers, decode_workers } = job.resources;
  const split = isDisaggregated(job);
  const pools = poolsOf(job);
  const workerCount = pools.flatMap(({ workers }) => workers).length;
  return [
    split &&
      !(prefill_workers && decode_workers) &&
      "a disaggregated job requires prefill_workers and decode_workers to be > 0",
    split &&
      (agg_nodes ?? agg_workers) !== undefined &&
      "a disaggregated job cannot also have agg_nodes or agg_workers",
    !split && agg_workers === 0 && "an aggregated job requires agg_workers to be > 0",
    job.port + (workerCount + 1) * portsPerWorker > 65_535 &&
      `port ${job.port} leaves no room for the ports of ${workerCount} workers`,
    ...pools.map(({ nodes, workers: { length } }) => {
      const wholeNodes = nodes % length === 0;
      const equalParts = length % nodes === 0 && perNode % (length / nodes) === 0;
      return (
        length > 0 &&
        !wholeNodes &&
        !equalParts &&
        `resources: ${nodes} × ${perNode} GPUs do not divide evenly among ${length} workers, node by node`
      );
    }),
  ];
}

function profiling(job: Job, target: ResolvedTarget): Problems {
  const { type, prefill, decode, aggregated, delay_secs, duration_secs } = job.profiling;
  if (type === "nsys-time")
    return [
      (delay_secs === undefined || duration_secs === undefined) &&
        "profiling.delay_secs and profiling.duration_secs are required for nsys-time",
    ];
  if (!profilesBySteps(job)) return [];
  const phases = isDisaggregated(job)
    ? [
        !(prefill && decode) && "a disaggregated job requires both profiling.prefill and profiling.decode to be set",
        aggregated && "profiling.aggregated is not allowed in a disaggregated job",
      ]
    : [
        !aggregated && "an aggregated job requires profiling.aggregated to be set",
        (prefill || decode) && "profiling.prefill/decode are not allowed in an aggregated job",
      ];
  const ownConfig = engineKeys(job, target).some((key) => key.startsWith("profiler_config"));
  return [
    ...phases,
    ...modesOf(job).map((mode) => {
      const { start, stop } = windowOf(job, mode);
      return stop <= start && `profiling.${phaseOf[mode]}.stop_step (${stop}) must be above its start_step (${start})`;
    }),
    type === "torch" && job.backend === "trtllm" && "torch profiling does not work with TRT-LLM: use nsys instead",
    type === "nsys" &&
      job.backend === "vllm" &&
      ownConfig &&
      "with nsys, vLLM's profiler-config is derived automatically: remove it from engine",
  ];
}

function benchmark({ benchmark: settings }: Job): Problems {
  const { type, dataset_name } = settings;
  if (type === "manual") return [];
  const custom = dataset_name === "custom" && type !== "sglang-bench";
  const required = custom ? (["dataset_path", "concurrencies"] as const) : (["isl", "osl", "concurrencies"] as const);
  return [
    ...required.map((name) => settings[name] === undefined && `benchmark.${name} is required for ${type}`),
    dataset_name === "custom" && !custom && "benchmark.dataset_name must be random for sglang-bench",
  ];
}

const lengthKeys = { vllm: "max_model_len", sglang: "context_length", trtllm: "max_seq_len" };
const multiples: Record<string, number> = { k: 1e3, K: 2 ** 10, m: 1e6, M: 2 ** 20 };

function lengths(job: Job, target: ResolvedTarget): Problems {
  const { type, dataset_name, isl, osl } = job.benchmark;
  if (type === "manual" || dataset_name === "custom" || !isl || !osl) return [];
  const key = lengthKeys[job.backend];
  // A prefill worker is asked for one token.
  const limits = modesOf(job).flatMap((mode) => {
    const [, digits, unit = ""] = /^([\d.]+)([kKmM])?$/.exec(String(engineOf(job, target, mode)[key])) ?? [];
    const limit = Number(digits) * (multiples[unit] ?? 1);
    return isl + (phaseOf[mode] === "prefill" ? 1 : osl) > limit ? limit : [];
  });
  return [
    limits.length > 0 &&
      `benchmark.isl + osl is ${isl + osl}, beyond engine.${key} (${Math.min(...limits)}), so requests would be refused`,
  ];
}
