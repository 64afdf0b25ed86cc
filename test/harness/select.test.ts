import fc from "fast-check";
import { expect, test } from "vitest";
import { median } from "../../harness/select.ts";

test("a median is the one that sorting gives, with ties, infinities and NaN", () => {
  const value = fc.oneof(fc.integer({ min: 1, max: 4 }), fc.double({ min: 1 }));
  fc.assert(
    fc.property(fc.array(value, { maxLength: 600, size: "max" }), fc.nat(3), (values, from) => {
      const sorted = Float64Array.from(values.slice(from).filter((own) => !Number.isNaN(own))).sort();
      const { length } = sorted;
      const expected = length % 2 === 1 ? sorted[length >> 1] : (sorted[length / 2 - 1] + sorted[length / 2]) / 2;
      expect(median(values, from)).toBe(expected);
    }),
    { seed: 1 },
  );
});
