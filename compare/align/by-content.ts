import { rowsIn } from "../../goldens/run/rows.ts";
import type { Rows } from "../../goldens/run/run.ts";
import { readValueRange } from "../../goldens/tensor/convert.ts";
import { rowWidth, sliceRows } from "../../goldens/tensor/tensor.ts";
import { groupBy } from "../../harness/group.ts";
import { measureErrors } from "../measure/row-errors.ts";
import type { CasePair } from "./cases.ts";
import { alignRows } from "./rows.ts";

/** Inputs this close are taken to be one row, and those that agree better are not looked at again. */
const [near, settled] = [0.05, 0.02];
const valuesToRead = 32;
/** Past so many pairs of rows to try, positions decide alone. */
const mostTrials = 2e7;

interface Row {
  part: Rows;
  at: number;
  position: number;
  values?: Float64Array;
}

export const keyOf = (caseIndex: number, position: number) => `${caseIndex} ${position}`;

/**
 * Positions cannot tell equal lengths, swapped batch slots, cached prefixes and recomputed requests apart, and inputs
 * can. Gives the golden's case for each candidate row, by `keyOf`, whose input is not that of the row it is paired with.
 */
export async function matchByContent(
  golden: Rows[],
  candidate: Rows[],
  cases: CasePair[],
): Promise<Map<string, number>> {
  const { error, case: pairOf, position } = await measureErrors("the input", alignRows(golden, candidate, cases));
  const moves = new Map<string, number>();
  if (error.length === rowsIn(candidate) && error.every((own) => own <= settled)) return moves;

  const errors = new Map(Array.from(error, (own, row) => [keyOf(cases[pairOf[row]!]!.candidate, position[row]!), own]));
  const errorOf = (row: Row) => errors.get(keyOf(row.part.case, row.position)) ?? Infinity;
  const pairs = new Map(cases.map((pair) => [pair.candidate, pair]));
  const beforeFork = rowsOf(candidate).filter((row) => row.position < (pairs.get(row.part.case)?.end ?? Infinity));
  const byState = groupBy(beforeFork, (row) => errorOf(row) <= settled);
  const taken = new Set(byState.get(true)?.map((row) => keyOf(pairs.get(row.part.case)!.golden, row.position)));
  const [suspects, byPosition] = [byState.get(false) ?? [], groupBy(rowsOf(golden), (row) => row.position)];
  if (suspects.reduce((sum, row) => sum + (byPosition.get(row.position)?.length ?? 0), 0) > mostTrials) return moves;

  // A shared prefix fits several cases. The rows behind it tell which, so they go first.
  const latest = new Map<number, number>();
  for (const row of suspects.reverse()) {
    const [own, current] = [await valuesOf(row), pairs.get(row.part.case)?.golden];
    const fits: { case: number; distance: number }[] = [];
    for (const other of byPosition.get(row.position) ?? [])
      fits.push({ case: other.part.case, distance: distance(other.values ?? (await valuesOf(other)), own) });
    const least = fits.reduce((nearest, { distance }) => Math.min(nearest, distance), Infinity);
    const best = fits.filter(({ distance }) => distance <= 2 * least).map((fit) => fit.case);
    if (!(least < Math.min(near, errorOf(row) / 4)) || best.includes(current!)) continue;
    const merit = (index: number) =>
      2 * Number(index === latest.get(row.part.case)) + Number(!taken.has(keyOf(index, row.position)));
    const chosen = best.reduce((a, b) => (merit(b) > merit(a) ? b : a));
    latest.set(row.part.case, chosen);
    taken.add(keyOf(chosen, row.position));
    moves.set(keyOf(row.part.case, row.position), chosen);
  }
  return moves;
}

function rowsOf(parts: Rows[]): Row[] {
  return parts.flatMap((part) => Array.from(part.positions, (position, at) => ({ part, at, position })));
}

async function valuesOf(row: Row): Promise<Float64Array> {
  const { tensor } = row.part;
  row.values = await readValueRange(sliceRows(tensor, row.at, row.at + 1), 0, Math.min(valuesToRead, rowWidth(tensor)));
  return row.values;
}

function distance(golden: Float64Array, candidate: Float64Array): number {
  let [difference, length] = [0, 0];
  for (let at = 0; at < golden.length; at++) {
    difference += (golden[at]! - candidate[at]!) ** 2;
    length += golden[at]! ** 2;
  }
  return length > 0 && difference >= 0 ? Math.sqrt(difference / length) : Infinity;
}
