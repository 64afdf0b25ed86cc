import { splitBy } from "./analyse/order.ts";
import type { RankReport } from "./analyse-rank.ts";

/** How evenly the ranks of one capture are loaded. */
export interface Balance {
  set: string;
  ranks: number;
  utilisation: { min: number; max: number };
  gpuSpanUs: { min: number; max: number };
  /** Kernel time less communication. A rank that waits in a collective looks busy, but computes less. */
  computeUs: { min: number; max: number };
  /** Utilisation spreads over more than 5 points. */
  imbalanced: boolean;
  /** The labels of the rank that is idle most, and of the one that computes most. */
  idlest: string;
  heaviest: string;
}

export function balanceOf(reports: RankReport[]): Balance[] {
  const working = [...reports.keys()].filter((index) => reports[index]!.gpuEvents > 0);
  const sets = [...splitBy(working, (index) => reports[index]!.set)].filter(([, members]) => members.length > 1);
  return sets.map(([set, members]) => {
    const ranks = members.map((index) => reports[index]!);
    const spread = (value: (rank: RankReport) => number) => {
      const sorted = ranks.toSorted((a, b) => value(a) - value(b));
      const [least, most] = [sorted[0]!, sorted.at(-1)!];
      return { range: { min: value(least), max: value(most) }, least: least.label, most: most.label };
    };
    const use = spread((rank) => rank.utilisation);
    const compute = spread((rank) => rank.kernelUs - rank.commUs);
    return {
      set,
      ranks: ranks.length,
      utilisation: use.range,
      gpuSpanUs: spread((rank) => rank.gpuSpanUs).range,
      computeUs: compute.range,
      imbalanced: use.range.max - use.range.min > 0.05,
      idlest: use.least,
      heaviest: compute.most,
    };
  });
}
