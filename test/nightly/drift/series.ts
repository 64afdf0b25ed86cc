import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { findChanges } from "../../../nightly/drift/changes.ts";
import type { Change } from "../../../nightly/drift/moves.ts";

/** Seeded uniform and normal numbers. */
export function random(seed: number) {
  let state = Math.imul(seed + 1, 0x9e3779b1);
  const uniform = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x21f0aaad);
    const again = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return (((again ^ (again >>> 15)) >>> 0) + 0.5) / 2 ** 32;
  };
  return { uniform, normal: () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform()) };
}

/** Noise of deviation 1 around 100, plus `shape`. */
export function noisy(seed: number, length: number, shape = (_at: number, _uniform: () => number) => 0) {
  const { normal, uniform } = random(seed);
  return Array.from({ length }, (_, at) => 100 + normal() + shape(at, uniform));
}

/** One point in 30 is 5 to 15 deviations high. */
export const spikes = (_at: number, uniform: () => number) => (uniform() < 1 / 30 ? 5 + 10 * uniform() : 0);

/** Of `count` seeded series of each kind, how many raise an alarm. A step counts only if it is placed exactly or one off. */
export function seededScores(count: number, length: number) {
  const alarms = (kind: number, size: number, shape, wanted = (_: Change) => true) =>
    Array.from({ length: count }, (_, seed) => findChanges(noisy(kind * 1e6 + seed, size, shape)).some(wanted)).filter(
      Boolean,
    ).length;
  const step = (at: number) => (at >= length ? 5 : 0);
  const isTheStep = ({ kind, to }: Change) => kind === "step" && Math.abs(to - length) <= 1;
  return {
    flat: alarms(1, length, undefined),
    spiky: alarms(2, length, spikes),
    stepsAfterTwo: alarms(3, length + 3, step, isTheStep),
    stepsAfterOne: alarms(3, length + 2, step, isTheStep),
    creep: alarms(
      4,
      length,
      (at) => (4 * at) / length,
      ({ before, after }) => after > before,
    ),
  };
}

export function readSeries(path: string): number[] {
  const raw = JSON.parse(readFileSync(path, "utf8")).series[0].raw;
  return raw.map((value, at) => value ?? raw.findLast((earlier, index) => index < at && earlier !== null));
}

/** Mean F1, with a margin of 5, against the people who marked the Turing Change Point Dataset. */
export function turingScore(folder: string, detect: (values: number[]) => number[]) {
  const annotations = JSON.parse(readFileSync(join(folder, "annotations.json"), "utf8"));
  const scores = readdirSync(join(folder, "turing")).map((file) => {
    const alarms = [...new Set([0, ...detect(readSeries(join(folder, "turing", file)))])];
    const lists = Object.values(annotations[file.replace(".json", "")]).map((marks) => [...new Set([0, ...marks])]);
    const precision = matches([...new Set(lists.flat())], alarms) / alarms.length;
    const recall = lists.reduce((sum, marks) => sum + matches(marks, alarms) / marks.length, 0) / lists.length;
    return (2 * precision * recall) / (precision + recall);
  });
  return scores.reduce((sum, score) => sum + score) / scores.length;
}

function matches(marks: number[], alarms: number[]) {
  const free = new Set(alarms);
  return marks
    .toSorted((a, b) => a - b)
    .filter((mark) => {
      const [nearest] = [...free].sort((a, b) => Math.abs(a - mark) - Math.abs(b - mark));
      return Math.abs(nearest - mark) <= 5 && free.delete(nearest);
    }).length;
}

/** Where a change begins. */
export const onsets = (values: number[]) =>
  findChanges(values).map(({ kind, from, to }) => (kind === "step" ? to : from));
