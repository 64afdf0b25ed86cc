import fc from "fast-check";
import { expect, test } from "vitest";
import { quantile } from "../../../compare/measure/statistics.ts";

test("a quantile is the finite value that sorting would put there", () => {
  const values = fc.array(fc.oneof(fc.double(), fc.integer({ min: 0, max: 3 })), { maxLength: 200, size: "max" });
  const property = fc.property(values, fc.double({ min: 0, max: 1, noNaN: true }), (all, share) => {
    const sorted = Float64Array.from(all.filter(Number.isFinite)).sort();
    expect(quantile(all, share) + 0).toBe((sorted[Math.round((sorted.length - 1) * share)] ?? 0) + 0);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("no period in a long array misleads it", () => {
  const values = Float32Array.from({ length: 3000 }, (_, at) => Number(at % 3 === 0));
  expect([quantile(values, 0.5), quantile(values, 0.7)]).toEqual([0, 1]);
});
