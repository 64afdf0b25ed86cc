import { expect, test } from "vitest";
import { batchesOf } from "../../../goldens/export/batches.ts";

/** Each batch as the rows' names: a letter for the case, and the position. */
function batches(cases, lengths) {
  const rows = lengths.flatMap((length, index) => Array.from({ length }, (_, position) => ({ case: index, position })));
  const { order, starts } = batchesOf(rows, cases);
  const names = order.map((row) => "abc"[rows[row].case] + rows[row].position);
  return starts.slice(1).map((end, at) => names.slice(starts[at], end).join(" "));
}

test("a case alone runs its cached rows, its chunks, and then one row a step", () => {
  const cases = [{ promptLength: 5, schedule: { cached: 2, chunks: [2, 1] } }, { promptLength: 2 }];
  expect(batches(cases, [7, 3])).toEqual(["a0 a1", "a2 a3", "a4", "a5", "a6", "b0 b1", "b2"]);
});

test("cases of a group share steps, in the engine's order, and a row that ran twice counts the second time", () => {
  const ran = (spans) => ({ promptLength: 2, group: "both", schedule: { cached: 0, chunks: [2], spans } });
  const cases = [
    ran([
      [0, 0, 0, 2],
      [1, 2, 2, 2],
      [2, 0, 3, 1],
    ]),
    ran([
      [1, 0, 0, 2],
      [2, 1, 2, 1],
    ]),
  ];
  expect(batches(cases, [4, 3])).toEqual(["a0 a1", "b0 b1 a2", "a3 b2"]);
});
