import { formatLimit, inside as policy } from "../judge/policy.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { median } from "../measure/statistics.ts";
import { headDistances } from "./distance.ts";
import { mostOf } from "./kernel.ts";
import { keyOf, type Place, type Sides, stepOf } from "./side.ts";

/**
 * Multiply-adds per side: a glance's `work` takes some 30 ms, and a close look seconds. Besides, one row that is too long
 * for that may cost up to `longRow`. One long row of GLM-5.2 is 1.5e8.
 */
export const effort = { glance: { work: 3e7, rows: 32, longRow: 4e8 }, close: { work: 2e9, rows: 64, longRow: 0 } };
export type Effort = typeof effort.glance;
/** The most query values that are read of a layer that was kept whole. */
const mostValues = 4e6;

export interface SharedRow extends Place {
  /** The block's output error here. */
  blockError: number;
  /** Per head: how far apart the kernels' outputs are. Absent where they have different forms. */
  apart?: number[];
}

/** The rows that both sides hold inside. Of too many, half are the worst at the block's output, and half are spread. */
export async function sharedRows(sides: Sides, errors?: RowErrors): Promise<SharedRow[]> {
  const { golden, candidate, cases } = sides;
  const errorAt = new Map<string, number>();
  // A row that is not finite counts as wholly wrong.
  for (let row = 0; errors && row < errors.wholeRows; row++)
    errorAt.set(
      keyOf({ case: errors.case[row]!, position: errors.position[row]! }),
      errors.nonFinite[row] ? 1 : errors.error[row]!,
    );
  const theirs = new Set(candidate.places().map(keyOf));
  const all = golden
    .places()
    .filter((place) => theirs.has(keyOf(place)) && place.position < cases[place.case]!.end)
    .map((place): SharedRow => ({ ...place, blockError: errorAt.get(keyOf(place)) ?? 0 }));
  const half = Math.ceil(mostValues / (golden.heads * golden.width) / 2);
  const worst = new Set(all.toSorted((a, b) => b.blockError - a.blockError).slice(0, half));
  const stride = Math.ceil(all.length / half) | 1;
  const rows = all.filter(
    (row, at) => all.length <= 2 * half || worst.has(row) || at % stride === 0 || stepOf(sides, row) === 0,
  );
  for (const row of rows)
    if (golden.form(row) === candidate.form(row))
      row.apart = headDistances(await golden.output(row), await candidate.output(row), golden.heads);
  return rows;
}

/** Whether some head, or most heads of a row, differ between the sides by more than rounding and far more than usual. */
export function headsStandOut({ golden, candidate }: Sides, rows: SharedRow[]): boolean {
  const floor = Math.max(formatLimit[golden.formats.rows], formatLimit[candidate.formats.rows]);
  const limit = Math.max(floor, policy.overUsual * median(rows.flatMap(({ apart = [] }) => apart)));
  const { lone, share, fewest } = policy.standsOut;
  if (rows.some(({ apart = [] }) => mostOf(apart, (error) => error > limit))) return true;
  const counts = new Int32Array(golden.heads);
  for (const { apart = [] } of rows)
    for (const [head, error] of apart.entries())
      counts[head]! += error > lone * limit ? rows.length : Number(error > limit);
  return counts.some((count) => count >= Math.max(fewest, share * rows.length));
}

/** As many rows as the effort pays for: in turn one that differs most, one that costs least, and a late one. */
export function affordable(sides: Sides, rows: SharedRow[], budget: Effort): SharedRow[] {
  const costs = new Map(rows.map((row) => [row, Math.max(sides.golden.cost(row), sides.candidate.cost(row))]));
  const suspicion = ({ apart = [], blockError }: SharedRow) => Math.max(blockError, ...apart);
  const suspect = rows.toSorted((a, b) => suspicion(b) - suspicion(a));
  const cheap = rows.toSorted((a, b) => costs.get(a)! - costs.get(b)!);
  const late = rows.toSorted((a, b) => stepOf(sides, b) - stepOf(sides, a));
  let [left, taken] = [budget.work, 0];
  const chosen = [...new Set(suspect.flatMap((row, at) => [row, cheap[at]!, late[at]!]))].filter((row) => {
    const fits = costs.get(row)! <= left && taken < budget.rows;
    if (fits) [left, taken] = [left - costs.get(row)!, taken + 1];
    return fits;
  });
  const isLong = (row: SharedRow) => costs.get(row)! > budget.work && costs.get(row)! <= budget.longRow;
  const long = suspect.find((row) => isLong(row) && sides.candidate.form(row) === "mqa");
  return long ? [...chosen, long] : chosen;
}
