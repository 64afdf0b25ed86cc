import fc from "fast-check";
import { expect, test } from "vitest";
import { findChanges } from "../../../nightly/drift/changes.ts";
import { hasShared, shared } from "../../support/folders.ts";
import { noisy, onsets, random, readSeries, seededScores, turingScore } from "./series.ts";

test.each([30, 100])("after %i points, noise and spikes are quiet, and steps and creep are found", (length) => {
  const { flat, spiky, stepsAfterTwo, creep } = seededScores(600, length);
  expect(Math.max(flat, spiky) / 600).toBeLessThanOrEqual(1 / 60);
  expect(Math.min(stepsAfterTwo, creep) / 600).toBeGreaterThanOrEqual(29 / 30);
});

test("noise that lingers from night to night is no change", () => {
  const alarms = Array.from({ length: 100 }, (_, seed) => {
    const { normal } = random(seed);
    const values = [0];
    while (values.length < 100) values.push(0.5 * values.at(-1) + normal());
    return findChanges(values.map((value) => 100 + value));
  });
  expect(alarms.filter((changes) => changes.length > 0).length).toBeLessThanOrEqual(3);
});

test.each([
  ["a lone spike at the end", [1, 1, 1, 1, 1, 9], []],
  ["a lone spike at the start", [9, 1, 1, 1, 1, 1], []],
  ["two points that it comes back from", [1, 1, 1, 9, 9, 1, 1, 1], []],
  ["a step too small to matter", [1, 1, 1, 1.005, 1.005, 1.005], []],
  ["a step from exactly zero", [0, 0, 0, 0, 9, 9], ["step 3 4"]],
  ["a step behind a spike", [1, 1, 1, 1, 50, 5, 5, 5], ["step 3 5"]],
  ["small steps that add up", Array.from({ length: 60 }, (_, at) => 1.004 ** Math.floor(at / 5)), ["creep 0 59"]],
])("with no noise: %s", (_, values, expected) => {
  expect(findChanges(values).map(({ kind, from, to }) => `${kind} ${from} ${to}`)).toEqual(expected);
});

test("a large step is placed exactly, in any unit", () => {
  const property = fc.property(
    fc.nat(1e6),
    fc.integer({ min: 10, max: 77 }),
    fc.integer({ min: -9, max: 9 }),
    (seed, start, power) => {
      const values = noisy(seed, 80, (at) => (at >= start ? 30 : 0)).map((value) => value * 10 ** power);
      const step = findChanges(values).find(({ to }) => to === start);
      expect(step.after / step.before).toBeCloseTo(1.3, 1);
    },
  );
  fc.assert(property, { seed: 1 });
});

test("any finite series gives finite changes, in order", () => {
  const value = fc.oneof(fc.double({ min: -1e12, max: 1e12, noNaN: true }), fc.constantFrom(0, 1, 5));
  const property = fc.property(fc.array(value, { maxLength: 60, size: "max" }), (values) => {
    let end = 0;
    for (const { from, to, before, after } of findChanges(values)) {
      expect([from >= end, to > from, to < values.length, Number.isFinite(before + after)]).not.toContain(false);
      end = to;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test.skipIf(!hasShared)("real series score above silence, and TigerBeetle's two large changes are found", () => {
  const folder = shared("corpus", "series");
  expect(turingScore(folder, () => [])).toBeCloseTo(0.666, 3);
  expect(turingScore(folder, onsets)).toBeGreaterThan(0.75);
  const changes = findChanges(readSeries(`${folder}/tigerbeetle.json`));
  expect(changes.filter(({ before, after }) => Math.abs(after / before - 1) > 0.1).map(({ to }) => to)).toEqual([
    15, 71,
  ]);
  expect(changes[0].to).toBe(15);
});
