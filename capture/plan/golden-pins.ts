import { inputFill } from "../../goldens/run/fill.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import type { ModelShape } from "../engine/describe.ts";
import type { PlannedCase } from "../suites/cases.ts";
import { arrivalRows, planBudget } from "./budget.ts";
import { type Deep, deepPlaces, type Widths } from "./deep.ts";
import { type Banks, type BlockPins, bankPins, keep, withInside } from "./pins.ts";
import { filled, markPlaces, type Place, wholePlaces } from "./positions.ts";

const pageSizes = [64, 128, 16, 256];

interface Depth {
  widths: Widths;
  deep: Deep;
  /** What `deep` comes to in the loaded model. */
  layers: number[];
}

/** Decides, once the banks are known, which rows of each block a golden keeps whole. */
export function planGoldenPins(
  shape: ModelShape,
  cases: PlannedCase[],
  banks: Map<BlockId, Banks>,
  { widths, deep, layers }: Depth,
): BlockPins[] {
  const feedForward = [...banks].filter(([{ site }]) => site !== "attn").map(([, { input }]) => input);
  const [first] = banks.values();
  if (!first) return [];
  const bankRows = feedForward.reduce((sum, input) => sum + input.shape[0]!, 0) / Math.max(1, feedForward.length);
  const { wholeRows } = planBudget(shape, cases, widths, deep, bankRows);
  const chunk = Math.max(...cases.map(({ schedule }) => schedule?.chunks[0] ?? 1));
  const edges = [...(shape.indexTopk ? [shape.indexTopk + 1] : []), chunk, 2 * chunk, ...pageSizes];
  const places = wholePlaces(cases, edges, wholeRows);
  const insidePlaces = deepPlaces(shape, places);
  const pins = [...banks].map(([id, own]) => {
    const inside = id.site === "attn" && layers.includes(id.layer);
    const plain = blockPins(id, own, cases, places, inside && Boolean(deep));
    if (!inside) return plain;
    return withInside(plain, (planned) => markPlaces(planned, filled(planned, deep ? 1 : 0), insidePlaces, 1));
  });
  return [...pins, headPins(shape, cases)];
}

/** Logits exist only where a token is chosen. */
function headPins({ layers }: ModelShape, cases: PlannedCase[]): BlockPins {
  const keptWhole = cases.slice(0, arrivalRows).map(({ name }) => name);
  const perCase = Math.ceil(arrivalRows / cases.length);
  return bankPins({ layer: layers, site: "head" }, undefined, (planned) => {
    const levels = filled(planned, keep.nothing);
    const from = planned.promptLength - 1;
    return keptWhole.includes(planned.name) ? levels.fill(keep.output, from, from + perCase) : levels;
  });
}

/** Attention is kept at `places`. A feed-forward block works row by row, so it is kept once per bank row. */
function blockPins(id: BlockId, banks: Banks, cases: PlannedCase[], places: Place[], whole: boolean): BlockPins {
  const kept = new Map<string, Int32Array>();
  const seen = new Set<number>();
  for (const planned of cases) {
    const levels = filled(planned, whole ? keep.output : keep.nothing);
    if (id.site === "attn") markPlaces(planned, levels, places, keep.output);
    else
      inputFill(planned, id.site, levels.length, banks.input.shape[0]!).forEach((row, position) => {
        if (!seen.has(row)) levels[position] = keep.output;
        seen.add(row);
      });
    kept.set(planned.name, markPlaces(planned, levels, places.slice(0, arrivalRows), keep.outputAndArrival));
  }
  return bankPins(id, banks, ({ name }) => kept.get(name)!);
}
