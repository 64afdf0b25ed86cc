import type { KernelGroup } from "../../../harness/config/profile.ts";
import { groupBy } from "../../../harness/group.ts";
import { ratio, sum } from "../units.ts";
import { entry } from "./order.ts";
import type { Routine, Work } from "./work.ts";

export type KernelTime = ReturnType<typeof timeByName>[number];
export type GroupCost = ReturnType<typeof costByGroup>[number];

/** The calls and time of each routine among some GPU events, of which there may be too many to list. */
export type Tally = Map<Routine, { count: number; totalUs: number }>;

const nothing = () => ({ count: 0, totalUs: 0 });

export function addToTally(tally: Tally, work: Work, index: number): void {
  const time = entry(tally, work.routineOf(index), nothing);
  time.count++;
  time.totalUs += work.events.duration[index]!;
}

/** Largest first. A `share` is a part of all the time that was tallied. */
export function timeByName(tally: Tally) {
  const allUs = sum(tally.values(), ({ totalUs }) => totalUs);
  return [...tally]
    .map(([{ name, category }, { count, totalUs }]) => {
      const figures = { count, totalUs, meanUs: totalUs / count, share: ratio(totalUs, allUs) };
      return { name, category: category.name, group: category.group, ...figures };
    })
    .sort((a, b) => b.totalUs - a.totalUs);
}

export function timeByCategory(kernels: KernelTime[]) {
  return [...groupBy(kernels, ({ group, category }) => `${group} ${category}`).values()]
    .map((members) => {
      const { category: name, group } = members[0]!;
      const total = (figure: "count" | "totalUs" | "share") => sum(members, (kernel) => kernel[figure]);
      return { name, group, count: total("count"), totalUs: total("totalUs"), share: total("share") };
    })
    .sort((a, b) => b.totalUs - a.totalUs);
}

export function groupUs(times: Pick<KernelTime, "group" | "totalUs">[], group: KernelGroup): number {
  return sum(times, (time) => (time.group === group ? time.totalUs : 0));
}

/** The mean cost of one step in each group of kernels, with the costliest few. */
export function costByGroup(tally: Tally, steps: number) {
  return [...groupBy(timeByName(tally), ({ group }) => group)].map(([group, members]) => ({
    group,
    us: groupUs(members, group) / steps,
    calls: sum(members, ({ count }) => count) / steps,
    kernels: members.slice(0, 3).map(({ name, totalUs }) => ({ name, us: totalUs / steps })),
  }));
}
