import type { BlockId } from "../../goldens/run/run.ts";
import type { BlockWaiver, Waiver } from "../../harness/config/gate.ts";
import { numbered } from "../../harness/format.ts";
import { isDecode, type Sample } from "../judge/sample.ts";

export function isForBlocks(waiver: Waiver): waiver is BlockWaiver {
  return "part" in waiver;
}

export function coversBlock({ site, layer }: BlockWaiver, block: BlockId): boolean {
  return site === block.site && (!Array.isArray(layer) || layer.includes(block.layer));
}

export function coversRow({ experts, cases, phase, fromPosition = 0 }: BlockWaiver, sample: Sample, row: number) {
  return (
    sample.position[row]! >= fromPosition &&
    (!phase || isDecode(sample, row) === (phase === "decode")) &&
    (!cases || cases.includes(sample.cases[sample.case[row]!]!.name)) &&
    (!experts || Boolean(sample.expertsOf?.(row)?.some((expert) => experts.includes(expert))))
  );
}

/** Such as "layer 12 moe (expert 5, decode)". */
export function placeOf(waiver: Waiver): string {
  if (!isForBlocks(waiver)) return waiver.site === "logprobs" ? "the logprobs" : "the logprobs in production mode";
  const { site, layer, part } = waiver;
  const layers = Array.isArray(layer) ? numbered("layer", layer) : "every layer's";
  return `${part === "input" ? "the input of " : ""}${site === "head" ? "the head" : `${layers} ${site}`}${rowsOf(waiver)}`;
}

/** The rows that a waiver is narrowed to, as a suffix for a block's name. */
export function rowsOf({ experts, cases, phase, fromPosition }: BlockWaiver): string {
  const parts = [
    experts && numbered("expert", experts),
    cases && `${cases.length > 1 ? "cases" : "case"} "${cases.join('", "')}"`,
    phase,
    fromPosition && `from position ${fromPosition}`,
  ].filter(Boolean);
  return parts.length > 0 ? ` (${parts.join("; ")})` : "";
}
