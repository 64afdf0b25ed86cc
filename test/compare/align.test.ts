import fc from "fast-check";
import { expect, test } from "vitest";
import { alignRows } from "../../compare/align/rows.ts";
import { fromSpans, toSpans } from "../../goldens/run-folder/spans.ts";
import { readValues, tensorFromArray } from "../../goldens/tensor/values.ts";

const seeded = { seed: 1, numRuns: 100 };
const positions = fc.uniqueArray(fc.nat(60), { maxLength: 50 }).map((values) => values.sort((a, b) => a - b));

/** Rows whose one value is their position, in chunks of `size`. */
function chunked(all, size, caseIndex = 0) {
  return Array.from({ length: Math.ceil(all.length / size) }, (_, at) => {
    const own = Int32Array.from(all.slice(at * size, (at + 1) * size));
    return { case: caseIndex, positions: own, tensor: tensorFromArray(own, [own.length, 1]) };
  });
}

test("rows line up by position however they were chunked, up to a fork", () =>
  fc.assert(
    fc.asyncProperty(
      positions,
      positions,
      fc.integer({ min: 1, max: 9 }),
      fc.integer({ min: 1, max: 9 }),
      fc.nat(70),
      async (ours, theirs, a, b, end) => {
        const aligned = alignRows(chunked(ours, a), chunked(theirs, b, 3), [{ golden: 0, candidate: 3, end }]);
        const expected = ours.filter((position) => position < end && theirs.includes(position));
        expect([...aligned.position]).toEqual(expected);
        for (const side of ["golden", "candidate"])
          expect(
            (await Promise.all(aligned.pairs.map((pair) => readValues(pair[side])))).flatMap((values) => [...values]),
          ).toEqual(expected);
      },
    ),
    seeded,
  ));

test("row keys survive being stored as spans", () => {
  const check = (cases) => {
    const parts = cases.flatMap((own, index) => chunked(own, 99, index));
    const rows = cases.flat().length;
    const read = fromSpans(toSpans(parts), tensorFromArray(new Int32Array(rows), [rows, 1]), "x");
    expect(read.map((part) => [part.case, part.positions])).toEqual(parts.map((part) => [part.case, part.positions]));
  };
  fc.assert(fc.property(fc.array(positions, { maxLength: 5 }), check), seeded);
});
