import fc from "fast-check";
import { expect, test } from "vitest";
import { guessPositions } from "../../../goldens/dumps/layout/guess.ts";
import { trackPrompts } from "../../../goldens/dumps/layout/track.ts";

/** Each call's prompts, one digit a row. */
const owners = (calls) =>
  trackPrompts(calls.map((positions) => Int32Array.from(positions)))
    .map((segments) => segments.map(({ prompt, positions }) => String(prompt).repeat(positions.length)).join(""))
    .join(" ");

test.each([
  ["prompts in turn", [[0, 1, 2], [3], [0, 1, 2], [3]], "000 0 111 1"],
  [
    "a batch whose decode rows are neighbours",
    [
      [0, 1, 0, 1, 2],
      [2, 3],
      [3, 4],
    ],
    "00111 01 01",
  ],
  [
    "a batch that changes its order",
    [
      [0, 1, 0, 1, 2, 3],
      [4, 2],
    ],
    "001111 10",
  ],
  [
    "a batch of equal lengths",
    [
      [0, 1, 0, 1],
      [2, 2],
      [3, 3],
    ],
    "0011 01 01",
  ],
  [
    "decode rows mixed with a prefill",
    [
      [0, 1, 2, 3, 4],
      [5, 0, 1],
      [6, 2, 3],
    ],
    "00000 011 011",
  ],
  ["a prompt of one token", [[0], [1], [0], [1]], "0 0 1 1"],
  ["a prompt that starts in the prefix cache", [[0, 1, 2, 3], [4], [2, 3], [4]], "0000 0 11 1"],
  ["rows and calls that were not kept", [[0, 1, 15, 16], [40], [0, 1, 15, 16]], "0000 0 1111"],
  [
    "padding of 0 or -1, and a dummy pass",
    [
      [0, 0, 0],
      [0, 1, 0, 0],
      [2, -1, -1],
    ],
    " 00 0",
  ],
  [
    "padding left from an earlier call",
    [
      [0, 1, 2, 3, 4],
      [5, 1, 2, 3],
      [6, 1, 2, 3],
    ],
    "00000 0 0",
  ],
  [
    "a first token at the end of a chunk",
    [
      [0, 1, 2, 0],
      [1, 3],
    ],
    "0001 10",
  ],
  [
    "a decode row that equals what lay there before",
    [
      [0, 1, 2, 0, 1, 2, 0, 1],
      [3, 3, 2],
    ],
    "00011122 012",
  ],
  ["a chunk that looks left over, and goes on", [[0, 1, 2, 0], [3, 1, 2], [3]], "0001 011 1"],
])("%s", (_, calls, expected) => expect(owners(calls)).toBe(expected));

test("whatever the positions, no prompt has one twice", () => {
  const property = fc.property(fc.array(fc.array(fc.integer({ min: -1, max: 6 }))), (calls) => {
    const segments = trackPrompts(calls.map((positions) => Int32Array.from(positions))).flat();
    const keys = segments.flatMap(({ prompt, positions }) => [...positions].map((position) => `${prompt}:${position}`));
    expect(new Set(keys).size).toBe(keys.length);
  });
  fc.assert(property, { seed: 1 });
});

test.each([
  ["chunks and a last chunk of one", [4, 1, 1, 2, 1], [5, 2], "0,1,2,3 4 5 0,1 2"],
  ["prompts with no decode step", [4, 2], [4, 2], "0,1,2,3 0,1"],
  ["a batch", [5, 2, 2], [2, 3], "0,1,0,1,2 2,3 3,4"],
  ["no lengths", [2, 1, 3, 2, 1], [], "0,1 2 0,1,2 3,4 5"],
])("positions are worked out for %s", (_, rows, lengths, expected) => {
  expect(
    guessPositions(
      rows.map((rows, call) => ({ call, rows })),
      lengths,
    ).join(" "),
  ).toBe(expected);
});
