// What the engine did with a pass's cases, from the probe's log of its steps.
import * as z from "zod";
import { startsOf } from "../../compare/align/keys.ts";
import type { CaseFacts } from "../../goldens/run-folder/manifest.ts";
import { groupBy } from "../../harness/group.ts";
import { isPrefill, type Span } from "../suites/batches.ts";

/** Per step and request: its job, its first position and its rows. */
export const stepsSchema = z.array(z.array(z.tuple([z.int(), z.int(), z.int()])));

type Schedule = Omit<NonNullable<CaseFacts["schedule"]>, "recycledPages">;

/** Each of the engine's steps, with its cases in the order of their rows. */
export function toSpans(logged: z.output<typeof stepsSchema>, cases: CaseFacts[]): Span[][] {
  const latest = new Map<number, Span>();
  return logged.map((step) =>
    step.map(([job, first, rows]) => {
      const before = latest.get(job);
      if (before) before.next = first;
      const span = { planned: cases[job]!, first, rows, opening: !before };
      latest.set(job, span);
      return span;
    }),
  );
}

export function toSchedules(steps: Span[][], cases: CaseFacts[]): Schedule[] {
  const met = steps.flatMap((step, number) => {
    const starts = startsOf(step.map(({ rows }) => rows));
    const mixed = step.some(isPrefill) && !step.every(isPrefill);
    return step.map((span, at) => ({ ...span, number, row: starts[at]!, batchRows: starts.at(-1)!, mixed }));
  });
  const byCase = groupBy(met, ({ planned }) => planned);
  return cases.map((planned) => {
    const spans = byCase.get(planned) ?? [];
    return {
      chunks: spans.filter(isPrefill).map(({ rows }) => rows),
      cached: spans[0]?.first ?? 0,
      batchRows: [...new Set(spans.map(({ batchRows }) => batchRows))].sort((a, b) => a - b),
      mixed: spans.some(({ mixed }) => mixed),
      spans: spans.map(({ number, row, first, rows }) => [number, row, first, rows]),
    };
  });
}
