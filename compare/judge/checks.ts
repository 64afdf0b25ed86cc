import { count, percent } from "../../harness/format.ts";
import type { BlockMeasure } from "../measure/block.ts";
import { largest, median, quantile } from "../measure/statistics.ts";
import type { WatchedModule } from "../measure/watched.ts";
import type { Limit, Part } from "../result.ts";
import type { Alarm, Words } from "./alarm.ts";
import { choiceAlarm } from "./choices.ts";
import type { Examined } from "./examine.ts";
import { apartFromGain } from "./limits.ts";
import type { Picks } from "./picks.ts";
import { drift, formatLimit, routing } from "./policy.ts";
import { brokenRows } from "./tensor.ts";

export interface ExaminedBlock {
  measure: BlockMeasure;
  arrival?: Examined;
  output: Examined;
  others: Map<string, Examined>;
  picks?: Picks;
}

/** Every check of one block by itself. The report shows the first failure of its input, and the first of its output. */
export const blockChecks: ((block: ExaminedBlock) => Alarm | Alarm[] | undefined)[] = [
  arrivalAlarms,
  (block) => ranksDisagree(block, "input"),
  freeInput,
  ({ output }) => output.alarms.filter(({ check }) => check === "non-finite"),
  ({ picks, measure }) => picks && choiceAlarm(picks, measure.pinned),
  (block) => ranksDisagree(block, "output"),
  ({ output }) => output.alarms.filter(({ check }) => check !== "non-finite"),
  routingWeights,
  scoresAlarm,
  ({ others }) => [...others.values()].flatMap(({ alarms }) => alarms),
];

function ranksDisagree(block: ExaminedBlock, part: Part): Alarm | undefined {
  const edge = part === "input" ? "arrival" : "output";
  const [value, limit] = [block.measure.facts.candidate?.rankSpread?.[edge], block[edge]?.result.limit];
  if (value === undefined || !limit || value <= limit.value) return undefined;
  const message = `tensor-parallel ranks that should hold the same rows are up to ${percent(value)} apart`;
  const evidence = { measure: "spread", value, limit };
  return { check: "ranks", part, words: { message, patterns: ["ranks"] }, evidence };
}

/** What is wrong with an input that was not pinned, and is no drift. */
function freeInput({ measure: { input, inputKey: key }, output: { limits } }: ExaminedBlock): Alarm | undefined {
  if (!input) return undefined;
  // A query is computed inside its block.
  const part = key ? "output" : "input";
  const alarm = (words: Words, evidence?: Alarm["evidence"]): Alarm => ({ check: "input", part, key, words, evidence });
  const [broken, worst] = [brokenRows(input).length, largest(input.error)];
  if (broken > 0) return alarm({ message: `NaN or infinity in ${count(broken, "row")}`, patterns: ["nan"] });
  if (limits.row.value === 0 && worst > 0)
    return alarm(
      { message: "it differs", patterns: [] },
      { measure: "worst row's error", value: worst, limit: limits.row },
    );

  // Drift turns the rows that a norm puts out, and leaves their length. If all are scaled alike, the norm is wrong.
  const { fewestRows, exceptions, ofDrift } = drift.scaled;
  const gain = median(input.gain);
  const turned = apartFromGain(median(input.error), gain);
  const least = gain > 0 ? quantile(input.gain, exceptions) : -quantile(input.gain, 1 - exceptions);
  const value = limits.gain + ofDrift * turned + turned ** 2;
  if (input.gain.length < fewestRows || !(least > value)) return undefined;
  const limit = { value, source: `what rounding and a drift of ${percent(turned)} explain` };
  return alarm(
    { message: `a gain of ${(1 + gain).toFixed(3)} in its rows`, patterns: ["gain", "every-row"] },
    { measure: "gain error", value: Math.abs(gain), limit },
  );
}

/** Routing weights that are far off although their rows' output is not. */
function routingWeights({ measure: { pinned, choices, facts }, output: { limits } }: ExaminedBlock): Alarm | undefined {
  const { weights, share } = choices ?? {};
  if (!pinned || !weights || [facts.golden, facts.candidate].some((own) => own?.routing === "recomputed"))
    return undefined;
  const isExact = limits.row.value === 0;
  const value = largest(
    (isExact ? weights.largest : weights.error).map((error, row) => (share![row] === 0 ? error : 0)),
  );
  const explained = Math.max(routing.weightFactor * limits.row.value, formatLimit["8-bit"]);
  const limit = isExact ? limits.row : { value: explained, source: "what rounding explains" };
  if (value <= limit.value) return undefined;
  return {
    check: "weights",
    part: "output",
    words: { message: "its routing weights differ in rows whose experts and output agree", patterns: ["routing"] },
    evidence: { measure: "worst row's error", value, limit },
    doubt: isExact ? undefined : { reason: "so one of the two is not what the block computed" },
  };
}

/** The alarms of what arrives at a block, with the module that is their cause, or else those that could be. */
function arrivalAlarms({ measure, arrival, output }: ExaminedBlock): Alarm[] {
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
function scoresAlarm({ measure, output }: ExaminedBlock): Alarm | undefined {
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
  const evidence = { measure: "typical row's error", value: first.output, limit };
  return { check: "module", part, words: { message, patterns: [], module: first.name }, evidence };
}
