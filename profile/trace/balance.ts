import { groupBy } from "../../harness/group.ts";
import type { RankReport } from "./analyse-rank.ts";

export type Balance = ReturnType<typeof balanceOf>[number];

/** How evenly the ranks of each capture are loaded. */
export function balanceOf(reports: RankReport[]) {
  const working = reports.filter(({ gpuEvents }) => gpuEvents > 0);
  const sets = [...groupBy(working, ({ set }) => set)].filter(([, ranks]) => ranks.length > 1);
  return sets.map(([set, ranks]) => {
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
      /** Kernel time less communication. A rank that waits in a collective looks busy, but computes less. */
      computeUs: compute.range,
      imbalanced: use.range.max - use.range.min > 0.05,
      /** The labels of the rank that is idle most, and of the one that computes most. */
      idlest: use.least,
      heaviest: compute.most,
    };
  });
}
