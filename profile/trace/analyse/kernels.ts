import type { KernelGroup } from "../../../harness/config/profile.ts";
import { ratio, sum } from "../units.ts";
import { entry } from "./order.ts";
import type { Routine, Work } from "./work.ts";

export interface TimeShare {
  name: string;
  group: KernelGroup;
  count: number;
  totalUs: number;
  /** The part of all the time that was tallied. */
  share: number;
}

export interface KernelTime extends TimeShare {
  category: string;
  meanUs: number;
}

/** The calls and time of each routine among some GPU events. */
export type Tally = Map<Routine, { count: number; totalUs: number }>;

const nothing = () => ({ count: 0, totalUs: 0 });

export function addToTally(tally: Tally, work: Work, index: number): void {
  const time = entry(tally, work.routineOf(index), nothing);
  time.count++;
  time.totalUs += work.events.duration[index]!;
}

/** Largest first. */
export function timeByName(tally: Tally): KernelTime[] {
  const allUs = sum(tally.values(), ({ totalUs }) => totalUs);
  return [...tally]
    .map(([{ name, category }, { count, totalUs }]) => {
      const figures = { count, totalUs, meanUs: totalUs / count, share: ratio(totalUs, allUs) };
      return { name, category: category.name, group: category.group, ...figures };
    })
    .sort((a, b) => b.totalUs - a.totalUs);
}

export function timeByCategory(kernels: KernelTime[]): TimeShare[] {
  const categories = new Map<string, TimeShare>();
  for (const { category: name, group, count, totalUs, share } of kernels) {
    const key = `${group} ${name}`;
    const category = categories.get(key) ?? { name, group, count: 0, totalUs: 0, share: 0 };
    category.count += count;
    category.totalUs += totalUs;
    category.share += share;
    categories.set(key, category);
  }
  return [...categories.values()].sort((a, b) => b.totalUs - a.totalUs);
}

export function groupUs(times: TimeShare[], group: KernelGroup): number {
  return sum(times, (time) => (time.group === group ? time.totalUs : 0));
}

/** The mean cost of one step in one group of kernels. */
export interface GroupCost {
  group: KernelGroup;
  us: number;
  calls: number;
  /** The costliest few. */
  kernels: { name: string; us: number }[];
}

export function costByGroup(tally: Tally, steps: number): GroupCost[] {
  const kernels = timeByName(tally);
  return [...new Set(kernels.map(({ group }) => group))].map((group) => {
    const members = kernels.filter((kernel) => kernel.group === group);
    return {
      group,
      us: groupUs(members, group) / steps,
      calls: sum(members, ({ count }) => count) / steps,
      kernels: members.slice(0, 3).map(({ name, totalUs }) => ({ name, us: totalUs / steps })),
    };
  });
}
