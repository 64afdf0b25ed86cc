import type { Run } from "../run/run.ts";
import type { CaseFacts } from "../run-folder/manifest.ts";
import type { Place } from "./pick.ts";

export type Scheduled = Pick<CaseFacts, "promptLength" | "group"> & {
  schedule?: Pick<NonNullable<CaseFacts["schedule"]>, "chunks" | "cached" | "spans">;
};

/** Where a row ran: in which case's or group's pass, in which step of it, and at which row of that step. */
type Slot = [pass: number, step: number, row: number];

/** The run's cases and then its copies, each scheduled as in `like` where that ran it. */
export function schedulesOf({ cases, manifest }: Run, like?: Run): Scheduled[] {
  const own = cases.map(({ name, promptLength }, index): Scheduled => {
    const ran = like?.manifest?.cases.find((other) => other.name === name && other.schedule) ?? manifest?.cases[index];
    return { promptLength, group: ran?.group, schedule: ran?.schedule };
  });
  const { count = 0, promptLength = 0 } = manifest?.copies ?? {};
  // The copies' own schedule is not recorded, so they are cut at the engine's longest chunk.
  const chunk = own.reduce((most, { schedule }) => Math.max(most, ...(schedule?.chunks ?? [])), 0) || promptLength;
  const chunks = Array.from({ length: Math.ceil(promptLength / chunk) }, (_, at) =>
    Math.min(chunk, promptLength - at * chunk),
  );
  return [...own, ...Array.from({ length: count }, () => ({ promptLength, schedule: { chunks, cached: 0 } }))];
}

/** Indices into `rows` in the order in which the engine ran them, and where in that list each step starts. */
export function batchesOf(rows: Place[], cases: Scheduled[]): { order: number[]; starts: number[] } {
  const finders = cases.map((_, index) => slotFinder(cases, index));
  const slots = rows.map(({ case: index, position }) => finders[index]!(position));
  const stepsApart = (a: Slot, b: Slot) => a[0] - b[0] || a[1] - b[1];
  const order = [...rows.keys()].sort((a, b) => stepsApart(slots[a]!, slots[b]!) || slots[a]![2] - slots[b]![2]);
  const starts = [...order.keys()].filter((at) => at === 0 || stepsApart(slots[order[at - 1]!]!, slots[order[at]!]!));
  return { order, starts: [...starts, order.length] };
}

function slotFinder(cases: Scheduled[], index: number): (position: number) => Slot {
  const { promptLength, group, schedule } = cases[index]!;
  const { chunks = [promptLength], cached = 0, spans } = schedule ?? {};
  const slots: Slot[] = [];
  const pass = spans && group !== undefined ? cases.findIndex((other) => other.group === group) : index;
  const alone = chunks.map(
    (rows, step) => [step, 0, chunks.slice(0, step).reduce((a, b) => a + b, cached), rows] as const,
  );
  // Rows that the prefix cache held were computed before, by themselves. Of a row that ran twice, the later one counts.
  for (const [step, row, first, rows] of [[-1 - index, 0, 0, cached] as const, ...(spans ?? alone)])
    for (let at = 0; at < rows; at++) slots[first + at] = [pass, step, row + at];
  return (position) => slots[position] ?? [index, chunks.length + position, 0];
}
