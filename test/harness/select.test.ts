import fc from "fast-check";
import { expect, test } from "vitest";
import { median, quantile } from "../../harness/select.ts";

const value = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.float({ min: 1 }));
const values = fc.array(value, { maxLength: 600, size: "max" });
const inOrder = (all) => Float64Array.from(all.filter(Number.isFinite)).sort();

test("a median is the one that sorting the finite values gives", () => {
  const property = fc.property(values, (all) => {
    const sorted = inOrder(all);
    expect(median(all)).toBe((sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2 || 0);
  });
  fc.assert(property, { seed: 1 });
});

test("a quantile at a whole rank is the value that sorting puts there", () => {
  const property = fc.property(fc.array(fc.integer(), { minLength: 65, maxLength: 65 }), fc.nat(64), (all, rank) => {
    expect(quantile(all, rank / 64)).toBe(inOrder(all)[rank]);
  });
  fc.assert(property, { seed: 1 });
});

test("no period in a long array misleads it", () => {
  const periodic = Float32Array.from({ length: 3000 }, (_, at) => Number(at % 3 === 0));
  expect([quantile(periodic, 0.5), quantile(periodic, 0.7)]).toEqual([0, 1]);
});
