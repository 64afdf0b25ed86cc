import { percent } from "../../harness/format.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { median } from "../measure/statistics.ts";
import type { WatchedModule } from "../measure/watched.ts";
import type { Limit, Part } from "../result.ts";
import type { Alarm } from "./alarm.ts";
import type { Examined } from "./examine.ts";

interface Edges {
  measure: BlockMeasure;
  arrival?: Examined;
  output: Examined;
}

/** The alarms of what arrives at a block, with the module that is their cause, or else those that could be. */
export function arrivalAlarms({ measure, arrival, output }: Edges): Alarm[] {
  const { watched, modulesBefore } = measure;
  const own = moduleAlarm("input", watched.before, (arrival ?? output).result.limit);
  const alarms = arrival?.alarms ?? [];
  if (alarms.length === 0) return own ? [own] : [];
  const unwatched = watched.before.length === 0 && modulesBefore.length > 0;
  const remark = own?.words.message ?? (unwatched && `before it lie ${modulesBefore.join(", ")}`);
  return alarms.map(({ words, ...alarm }) => ({
    ...alarm,
    words: remark ? { ...words, message: `${words.message}; ${remark}`, module: own?.words.module } : words,
  }));
}

/** A small error in an indexer's or a router's scores moves no more picks than near-ties do. */
export function scoresAlarm({ measure, output }: Edges): Alarm | undefined {
  // Experts in another order have other logits, and the same output.
  const renumbered = measure.choices?.kind === "routing" && median(measure.choices.share) > 0;
  if (renumbered || output.alarms.some(({ rare }) => !rare)) return undefined;
  return moduleAlarm("output", measure.watched.within, output.result.limit);
}

/** The first module that makes right rows wrong. Behind one that gets wrong rows, no other can be blamed. */
function moduleAlarm(part: Part, modules: WatchedModule[], limit: Limit): Alarm | undefined {
  const first = modules.find(({ input, output }) => input > limit.value || output > limit.value + input);
  if (!first || first.input > limit.value) return undefined;
  const message = `the output of ${first.name} is ${percent(first.output)} off`;
  return {
    check: "module",
    part,
    words: { message, patterns: [], module: first.name },
    evidence: { measure: "typical row's error", value: first.output, limit },
  };
}
