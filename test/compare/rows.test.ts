import fc from "fast-check";
import { expect, test } from "vitest";
import { caseLengths, lookUpRows, matchRows, startsOf } from "../../compare/align/keys.ts";
import { differingShares } from "../../compare/measure/choices.ts";
import { errorByPosition } from "../../compare/views.ts";

const seeded = { seed: 1, numRuns: 200 };
const keyed = (rows) => ({
  case: Int32Array.from(rows, ([index]) => index),
  position: Int32Array.from(rows, ([, position]) => position),
});
const rowsUpTo = (position) => fc.array(fc.tuple(fc.nat(2), position), { maxLength: 300, size: "max" });

test("a row matches the last other row of its case and position, however far apart positions are", () => {
  const rows = rowsUpTo(
    fc.oneof(
      fc.nat(40),
      fc.nat(40).map((step) => step * 2 ** 25),
    ),
  );
  const check = (ours, theirs) =>
    expect([...matchRows(keyed(ours), keyed(theirs))]).toEqual(
      ours.map((row) => theirs.findLastIndex((other) => other.join() === row.join())),
    );
  fc.assert(
    fc.property(rows, rows, (ours, theirs) => void check(ours, theirs)),
    seeded,
  );
});

test("a million rows in many cases match themselves", () => {
  const position = new Int32Array(1e6).map((_, row) => row % 1000);
  const rows = { case: position.map((_, row) => row / 1000), position };
  expect(matchRows(rows, rows).every((match, row) => match === row)).toBe(true);
});

test("a row's entry is that of its position in its case's table, or 0", () => {
  const tables = fc.array(fc.int32Array({ maxLength: 30 }), { minLength: 3, maxLength: 3 });
  const check = (rows, own) =>
    expect([...lookUpRows(keyed(rows), own)]).toEqual(rows.map(([index, position]) => own[index][position] ?? 0));
  fc.assert(
    fc.property(rowsUpTo(fc.nat(20)), tables, (rows, own) => void check(rows, own)),
    seeded,
  );
});

test("each stretch of positions shows its worst error, in any order of rows", () => {
  const check = (given, sorted) => {
    const rows = sorted ? given.toSorted((a, b) => a[0] - b[0] || a[1] - b[1]) : given;
    const error = Float32Array.from(rows, (_, row) => (row * 37) % 101);
    const lengths = caseLengths([keyed(rows)], 3);
    const starts = startsOf(lengths);
    const expected = Array(Math.min(96, starts[3])).fill(null);
    rows.forEach(([index, position], row) => {
      const stretch = Math.floor(((starts[index] + position) * expected.length) / starts[3]);
      expected[stretch] = Math.max(expected[stretch], error[row]);
    });
    expect(errorByPosition({ ...keyed(rows), error }, lengths)).toEqual(expected);
  };
  fc.assert(fc.property(rowsUpTo(fc.nat(200)), fc.boolean(), check), seeded);
});

test("picks are compared as sets, with -1 for an empty slot", () => {
  const padded = (rows, width) =>
    Int32Array.from(rows.flatMap((row) => [...Array(width - row.length).fill(-1), ...row]));
  const sharesOf = (rows) => [
    ...differingShares(
      padded(
        rows.map(([ours]) => ours),
        12,
      ),
      padded(
        rows.map(([, theirs]) => theirs),
        14,
      ),
      rows.length,
    ),
  ];
  const picks = fc.uniqueArray(fc.nat(30), { maxLength: 12 });
  const expected = ([ours, theirs]) =>
    Math.fround(1 - ours.filter((pick) => theirs.includes(pick)).length / Math.max(ours.length, theirs.length)) || 0;
  fc.assert(
    fc.property(fc.array(fc.tuple(picks, picks)), (rows) => void expect(sharesOf(rows)).toEqual(rows.map(expected))),
    seeded,
  );
  expect(
    sharesOf([
      [
        [1, 2],
        [1, 1],
      ],
    ]),
  ).toEqual([0.5]);
});
