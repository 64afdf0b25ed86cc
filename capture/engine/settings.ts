import type { Manifest } from "../../goldens/run-folder/manifest.ts";
import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import { GoldensError } from "../../harness/errors.ts";
import { hidden, isCredential, type Leaf, leavesOf, withheld } from "../../harness/secrets.ts";
import { longestCase } from "../suites/cases.ts";

type Engine = Record<string, unknown>;

export type EngineTarget = ResolvedTarget & {
  model: string;
  /** Set where transformers computes a golden in float32, one layer at a time. */
  reference?: true;
};

/** Never `trust_remote_code`: a run from elsewhere must not be able to make a replay run code. */
const numerics = ["quantization", "kv_cache_dtype", "hf_overrides", "seed", "skip_tokenizer_init"];

/** A replay takes the golden's model and numerics settings, but never its topology, memory or choice of kernels. */
export function inheritFrom(golden: Manifest | undefined, target: ResolvedTarget): ResolvedTarget {
  if (!golden) return target;
  const model = target.model ?? golden.model;
  const names = [
    ...numerics,
    // A float32 reference is there to judge the engine's own dtype.
    ...(golden.provenance.backend === target.backend && !golden.provenance["engine.reference"] ? ["dtype"] : []),
    ...(model === golden.model ? ["revision", "tokenizer", "tokenizer_revision"] : []),
  ];
  const inherited = Object.fromEntries(Object.entries(golden.engine).filter(([name]) => names.includes(name)));
  const engine = { ...inherited, ...target.engine };
  if (engine.hf_overrides)
    engine.hf_overrides = { ...(inherited.hf_overrides as object), ...(engine.hf_overrides as object) };
  const lost = unknownNames(leavesOf(engine).filter(([, value]) => value === hidden));
  if (lost)
    throw new GoldensError(
      `the golden does not store ${lost}, which a replay takes from it. Give the same with --engine, or capture the golden with --reveal.`,
    );
  // What the golden stores is no secret, and a sealed job must be able to carry it.
  const own = leavesOf({ engine: target.engine }).map(([name]) => `${name}.`);
  const taken = withheld({ engine: inherited })
    .filter((leaf) => !isCredential(leaf) && !own.some((name) => name.startsWith(`${leaf[0]}.`)))
    .map(([name]) => name);
  return { ...target, model, engine, reveal: [...(target.reveal ?? []), ...taken] };
}

/** Credentials are left out, since they do not change the numbers. */
function unknownNames(leaves: Leaf[]): string {
  return [...new Set(leaves.filter((leaf) => !isCredential(leaf)).map(([name]) => name))].join(", ");
}

export function numberSetting(engine: Engine, name: string): number | undefined {
  const value = engine[name];
  return typeof value === "number" && value > 0 ? value : undefined;
}

/**
 * What puts workers where they cannot import the probe before they build the model, if anything does. The probe has the
 * same rule, since a sealed job can be given these settings on its own machine.
 */
export function remoteWorkers(engine: Engine): "Ray" | "nnodes" | undefined {
  if ([engine.distributed_executor_backend, engine.data_parallel_backend].includes("ray")) return "Ray";
  return (numberSetting(engine, "nnodes") ?? 1) > 1 ? "nnodes" : undefined;
}

export function dataRanks({ backend, engine }: Pick<ResolvedTarget, "backend" | "engine">): number {
  return (backend === "vllm" && numberSetting(engine, "data_parallel_size")) || 1;
}

/** Positions to keep free behind a case, since an engine stops its drafter near its length limit. */
export function draftRoom(engine: Engine): number {
  return engine.speculative_config ? 32 : 0;
}

/** Rows per prefill step for a new golden: few enough that a prompt of `longest` tokens takes three. */
export function defaultChunk(longest: number): number {
  return Math.max(256, Math.min(2048, 2 ** Math.floor(Math.log2(longest / 2.1))));
}

/** A golden that does not store its chunk size shows it in the cases that it cut, if there are any. */
export function chunkOf({ chunk, cases }: Pick<Manifest, "chunk" | "cases">): number {
  const alone = cases.flatMap(({ group, schedule }) => (group === undefined && schedule ? [schedule.chunks] : []));
  const cut = alone.find((chunks) => chunks.length > 1);
  return chunk ?? cut?.[0] ?? Math.max(defaultChunk(longestCase(cases)), ...alone.flat());
}

/** The user's arguments, over defaults that fit the engine to cases of up to `longest` positions. */
export function engineArguments(
  { engine, backend }: ResolvedTarget,
  { longest, chunk }: { longest: number; chunk: number },
  mode: "eager" | "production",
): Engine {
  const chunked = engine.enable_chunked_prefill !== false && { max_num_batched_tokens: chunk };
  if (backend === "transformers") return { ...chunked, ...engine };
  return {
    max_model_len: longest,
    max_num_seqs: Math.min(64, chunk),
    ...chunked,
    ...engine,
    enforce_eager: mode === "eager",
  };
}

/** What a run cannot store of its settings. */
export function settingsNotes({ engine, reveal }: ResolvedTarget): string[] {
  const unknown = unknownNames(withheld(engine, reveal));
  return unknown ? [`not stored, in case it is secret: ${unknown}. To store a value, give --reveal NAME.`] : [];
}
