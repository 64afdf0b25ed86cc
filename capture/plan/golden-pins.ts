import { inputFill } from "../../goldens/run/fill.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import type { ModelShape } from "../engine/describe.ts";
import { type PlannedCase, rowCount } from "../suites/cases.ts";
import { arrivalRows, planBudget } from "./budget.ts";
import { type Deep, deepPlaces, type Widths } from "./deep.ts";
import { type Banks, type BlockPins, bankPins, keep, withInside } from "./pins.ts";
import { type Place, wholePlaces } from "./positions.ts";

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
    return withInside(plain, (planned) => {
      const marks = new Int32Array(rowCount(planned)).fill(deep ? 1 : 0);
      for (const [owner, position] of insidePlaces) if (owner === planned) marks[position] = 1;
      return marks;
    });
  });
  return [...pins, headPins(shape, cases)];
}

/** Logits exist only where a token is chosen. */
function headPins({ layers }: ModelShape, cases: PlannedCase[]): BlockPins {
  const keptWhole = cases.slice(0, arrivalRows);
  const perCase = Math.ceil(arrivalRows / cases.length);
  return bankPins({ layer: layers, site: "head" }, undefined, (planned) => {
    const levels = new Int32Array(rowCount(planned));
    const from = planned.promptLength - 1;
    return keptWhole.includes(planned) ? levels.fill(keep.output, from, from + perCase) : levels;
  });
}

/** Attention is kept at `places`. A feed-forward block works row by row, so it is kept once per bank row. */
function blockPins(id: BlockId, banks: Banks, cases: PlannedCase[], places: Place[], whole: boolean): BlockPins {
  const level = whole ? keep.output : keep.nothing;
  const kept = new Map(cases.map((planned) => [planned, new Int32Array(rowCount(planned)).fill(level)]));
  if (id.site === "attn") for (const [planned, position] of places) kept.get(planned)![position] = keep.output;
  else {
    const seen = new Set<number>();
    for (const [planned, levels] of kept)
      inputFill(planned, id.site, levels.length, banks.input.shape[0]!).forEach((row, position) => {
        if (!seen.has(row)) levels[position] = keep.output;
        seen.add(row);
      });
  }
  for (const [planned, position] of places.slice(0, arrivalRows)) kept.get(planned)![position] = keep.outputAndArrival;
  return bankPins(id, banks, (planned) => kept.get(planned)!);
}
