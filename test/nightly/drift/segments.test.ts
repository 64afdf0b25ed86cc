import fc from "fast-check";
import { expect, test } from "vitest";
import { fitSegments } from "../../../nightly/drift/segments.ts";

const penalties = { segment: 3, slope: 2 };
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const cost = (values: number[], first: number, last: number) =>
  sum(values.map((value, at) => (value - first - ((last - first) * at) / (values.length - 1)) ** 2)) +
  penalties.segment +
  (first === last ? 0 : penalties.slope);

function leastCost(values: number[]): number {
  const least = [0, Infinity];
  for (let to = 2; to <= values.length; to++) {
    const ways = least.slice(0, to - 1).flatMap((before, from) => {
      const part = values.slice(from, to);
      const [mean, middle] = [sum(part) / part.length, (part.length - 1) / 2];
      const slope = sum(part.map((value, at) => value * (at - middle))) / sum(part.map((_, at) => (at - middle) ** 2));
      return [0, part.length < 6 ? 0 : slope * middle].map((half) => before + cost(part, mean - half, mean + half));
    });
    least.push(Math.min(...ways));
  }
  return least.at(-1);
}

test("while every start fits in the beam, no other split costs less", () => {
  const values = fc.array(fc.double({ min: -2, max: 2, noNaN: true }), { minLength: 2, maxLength: 38, size: "max" });
  fc.assert(
    fc.property(values, fc.constantFrom(0, 0.4), (noise, slope) => {
      const series = noise.map((value, at) => value + slope * at);
      const segments = fitSegments(Float64Array.from(series), penalties);
      const total = sum(segments.map(({ from, to, first, last }) => cost(series.slice(from, to), first, last)));
      expect(total).toBeCloseTo(leastCost(series), 6);
    }),
    { seed: 1 },
  );
});
