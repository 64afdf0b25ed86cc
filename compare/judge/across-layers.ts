// A port's kernels serve every layer. So other layers can take an excuse away from a block, and never give it a pass.
import { count, percent } from "../../harness/format.ts";
import { largest, median } from "../measure/statistics.ts";
import type { Alarm, CheckedBlock } from "./alarm.ts";
import type { Undeclared } from "./copy-checks.ts";
import { withChance } from "./picks.ts";
import { pooling, routing } from "./policy.ts";

/** The block's alarms, once it is held against the same block in `nearby` layers. */
export function acrossLayers(block: CheckedBlock, nearby: CheckedBlock[], undeclared?: Undeclared): Alarm[] {
  const isNoisy = undeclared && (block.site === "attn" || undeclared.part === "8bit-activations");
  const worst = median(nearby.flatMap(({ result, levels }) => (result.pinned ? levels.output!.worst : [])));
  const alarms = block.alarms.map((alarm) => {
    const evidence = alarm.doubt?.undeclared && !isNoisy ? alarm.evidence : unlikeOthers(alarm, block, nearby);
    return notRare(evidence ? { ...alarm, evidence, doubt: undefined } : alarm, worst);
  });
  return [...alarms, ...reroutedAlone(block, nearby)];
}

/** `worst` is the worst row of the median nearby layer. */
function notRare(alarm: Alarm, worst: number): Alarm {
  const { rare, evidence } = alarm;
  if (!rare || worst <= evidence!.limit.value) return alarm;
  const limit = { ...evidence!.limit, source: `${evidence!.limit.source}; most nearby layers have such a row` };
  return { ...alarm, rare: false, evidence: { ...evidence!, limit, withOtherLayers: true } };
}

function noiseOf(blocks: CheckedBlock[], name: string): number[] {
  const levels = blocks.flatMap(({ noise }) => noise.get(name) ?? []);
  return levels.length >= pooling.fewestLayers ? levels : [];
}

/** The evidence, where nearby layers lack the noise that would explain an alarm. */
function unlikeOthers({ doubt, evidence }: Alarm, block: CheckedBlock, nearby: CheckedBlock[]) {
  const levels = doubt?.noise ? noiseOf(nearby, doubt.noise.of) : [];
  if (levels.length === 0) return undefined;
  // A block that magnifies rounding is noisier than the others.
  const response = median(nearby.map((other) => other.response ?? 0));
  const usual =
    median(levels) * (doubt!.noise!.of === "output" && response ? Math.max(1, block.response! / response) : 1);
  const limit = {
    value: pooling.unlikeOthers * usual,
    source: `${pooling.unlikeOthers} × ${percent(usual)}, as in nearby layers`,
  };
  if (limit.value >= doubt!.noise!.level) return undefined;
  const tellsMore = limit.value > evidence!.limit.value && limit.value < evidence!.value;
  const withOtherLayers = block.alarms.every((own) => own.doubt || own.rare) || undefined;
  return { ...evidence!, ...(tellsMore && { limit }), withOtherLayers };
}

/** Too few rows with other experts to fail by their number, and still far more than any other layer has. */
function reroutedAlone({ rerouted }: CheckedBlock, nearby: CheckedBlock[]): Alarm[] {
  const others = noiseOf(nearby, "picks");
  if (!rerouted || others.length === 0) return [];
  const { share, rows, healthy } = rerouted;
  const { factor, least } = routing.unlikeOthers;
  const value = withChance(Math.max(least, factor * Math.max(healthy, largest(others))), rows);
  if (share <= value) return [];
  const limit = { value, source: `${factor} × the most in nearby layers and healthy runs, and chance` };
  const message = `routing differs for ${count(Math.round(share * rows), "input")} of ${rows}, far more than in nearby layers`;
  const evidence = { measure: "rows with other experts", value: share, limit, withOtherLayers: true };
  return [{ check: "routing", part: "output", evidence, words: { message, patterns: ["routing", "scattered"] } }];
}
