import fc from "fast-check";
import { expect, test } from "vitest";
import { shape } from "../../../bench/glm/model.ts";
import { coverExperts } from "../../../capture/plan/cover.ts";
import { deepPlaces } from "../../../capture/plan/deep.ts";
import { samplePlaces, wholePlaces } from "../../../capture/plan/positions.ts";
import { bankFill } from "../../../goldens/run/fill.ts";

const seeded = { seed: 1, numRuns: 60 };

test("a bank reaches every expert that any real row does", () => {
  const offer = fc.record({
    planned: fc.boolean(),
    nearTie: fc.boolean(),
    experts: fc.uniqueArray(fc.nat(40), { minLength: 2, maxLength: 2 }),
  });
  const reached = (rows) => new Set([...rows].flatMap(({ experts }) => experts));
  fc.assert(
    fc.property(
      fc.array(offer, { maxLength: 60 }),
      (offers) => void expect(reached(coverExperts(offers))).toEqual(reached(offers)),
    ),
    seeded,
  );
});

test("a row far from a tie is preferred", () => {
  const [tied, clear] = [true, false].map((nearTie) => ({ planned: false, nearTie, experts: [1, 2] }));
  expect([...coverExperts([tied, clear])]).toEqual([clear]);
});

test("the fill uses every bank row in each stretch, and no two pages are alike", () => {
  const fill = bankFill({ promptIds: [1, 2, 3] }, 8192, 24);
  expect(new Set(fill.subarray(48, 72)).size).toBe(24);
  expect(new Set(Array.from({ length: 512 }, (_, page) => fill.subarray(16 * page, 16 * page + 16).join())).size).toBe(
    512,
  );
});

test("the fill is part of the stored format, and does not depend on a case's length", () => {
  expect(bankFill({ promptIds: [1, 2, 3] }, 10, 8).join()).toMatchInlineSnapshot(`"3,7,4,2,1,0,5,6,7,2"`);
  expect(bankFill({ promptIds: [7] }, 500, 24).subarray(0, 30)).toEqual(bankFill({ promptIds: [7] }, 30, 24));
});

test("planned positions are distinct and within their cases", () => {
  const cases = fc.array(
    fc.record({ promptLength: fc.integer({ min: 1, max: 9000 }), steps: fc.integer({ min: 1, max: 40 }) }),
    { minLength: 1, maxLength: 30 },
  );
  const check = (all) => {
    for (const places of [samplePlaces(all, 24), wholePlaces(all, [64, 2048], 48)]) {
      expect(places.length).toBeGreaterThan(0);
      expect(new Set(places.map(([planned, position]) => `${all.indexOf(planned)}:${position}`)).size).toBe(
        places.length,
      );
      for (const [{ promptLength, steps }, position] of places) expect(position).toBeLessThan(promptLength + steps - 1);
    }
  };
  fc.assert(fc.property(cases, check), seeded);
});

test.each([56, 10_000])("a suite of %i cases still keeps decode rows whole, and inside a deep layer", (length) => {
  const cases = Array.from({ length }, (_, at) => ({ promptLength: 100 + (at % 50), steps: 32 }));
  const kept = deepPlaces(shape, wholePlaces(cases, [64], 48));
  const decodes = kept.filter(([{ promptLength }, position]) => position >= promptLength).length;
  expect(Math.min(decodes, kept.length - decodes)).toBeGreaterThanOrEqual(10);
});
