import { expect, test } from "vitest";
import { compare } from "../../../api/index.ts";
import { calls, range, rowsOf, writeDump } from "../../goldens/dumps/dumps.ts";

const judge = async (golden, candidate) =>
  compare({ golden: await writeDump(golden), candidate: await writeDump(candidate) });

test("a prompt that rides in the golden's calls is compared, and is not their padding", async () => {
  const inTurn = [range(0, 5), [5], [6], range(0, 21), [21], [22]];
  const batched = [
    [...range(0, 5), ...range(0, 21)],
    [5, 21],
    [6, 22],
  ];
  expect(await judge({ rows: inTurn }, { rows: batched })).toMatchObject({
    verdict: "pass",
    blocks: Array(4).fill({ output: { rows: 30 } }),
  });

  const zeroed = (entries, { site, layer, call }) => {
    const value = (position, column) => (position > 20 ? 0 : (1 + (position % 4)) * Math.cos(position * column));
    return site === "moe" && layer === 1 ? [...entries, ["out", rowsOf(batched[call], [16], value)]] : entries;
  };
  expect((await judge({ rows: inTurn }, { rows: batched, edit: zeroed })).origin).toMatchObject({
    layer: 1,
    site: "moe",
  });
});

test.each([
  ['position 0 of case "prompt-0"', (call) => call > 2],
  ['position 5 of case "prompt-0"', (call) => calls[call].length > 1],
])("a dump that lacks rows from %s on does not pass", async (words, isKept) => {
  expect(await judge({}, { edit: (entries, { call }) => isKept(call) && entries })).toMatchObject({
    verdict: "inconclusive",
    summary: expect.stringContaining(`first at ${words}`),
  });
});

test("a row that may have been taken for padding is not passed over", async () => {
  const inTurn = [range(0, 9), [9], range(0, 4), [4]];
  const verdictWith = async (last) =>
    (await judge({ rows: inTurn, e2e: false }, { rows: [range(0, 9), range(0, 4), last], e2e: false })).verdict;
  expect([await verdictWith([9, 4, 0, 0]), await verdictWith([9, 1, 2])]).toEqual(["pass", "inconclusive"]);
});
