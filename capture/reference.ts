import type { EngineTarget } from "./engine/settings.ts";
import type { Forced } from "./passes/tokens.ts";
import { inGroups, type PlannedCase } from "./suites/cases.ts";

/** What names the model, shapes the suite, or picks the reference's own device and kernels. */
const referenceArguments = [
  ...["revision", "hf_overrides", "hf_token", "download_dir", "trust_remote_code"],
  ...["tokenizer", "tokenizer_revision", "skip_tokenizer_init", "max_model_len", "max_num_batched_tokens"],
  ...["device", "attn_implementation", "experts_implementation"],
];

/** Each holds its residual stream, and a thread, until the last layer is done. */
const casesAtOnce = 64;

/** A port's target as a reference takes it. The port's topology, formats and kernels do not concern it. */
export function referenceTarget(target: EngineTarget): EngineTarget {
  const engine = Object.fromEntries(
    Object.entries(target.engine).filter(([name]) => referenceArguments.includes(name)),
  );
  return { ...target, backend: "transformers", reference: true, engine: { ...engine, dtype: "float32" } };
}

/** The cases that a golden's engine gets together. A reference reads the whole checkpoint for each such group. */
export function goldenGroups({ reference }: EngineTarget, cases: PlannedCase[]): PlannedCase[][] {
  if (!reference) return inGroups(cases);
  const groups = Math.ceil(cases.length / casesAtOnce);
  return Array.from({ length: groups }, (_, at) => cases.slice(at * casesAtOnce, (at + 1) * casesAtOnce));
}

/** To decode, a reference would read the checkpoint for every token. So each of its cases goes on with its own start. */
export function givenTokens({ reference }: EngineTarget, cases: PlannedCase[]): Forced | undefined {
  const again = ({ promptIds, steps }: PlannedCase) =>
    Array.from({ length: steps }, (_, step) => promptIds[(step + 1) % promptIds.length]!);
  return reference && new Map(cases.map((planned) => [planned.name, again(planned)]));
}
