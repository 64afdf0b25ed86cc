import fc from "fast-check";
import { expect, test } from "vitest";
import { topLists } from "../../../goldens/logprobs/long-lists.ts";
import { firstTicket, redeem } from "../../../goldens/logprobs/scan/lifted.ts";
import { Scanner } from "../../../goldens/logprobs/scan/scanner.ts";
import { listsOf } from "../../../goldens/logprobs/top-table.ts";
import { normals } from "../../support/logits.ts";

const scanner = new Scanner();

/** Scans in pieces of `size`, and parses the outline with each ticket's list put back. */
function scan(json: string, size = Infinity) {
  const bytes = Buffer.from(json);
  let at = 0;
  const lifted = scanner.lift("f", (into) => {
    const copied = bytes.copy(into, 0, at, Math.min(bytes.length, at + size));
    at += copied;
    return copied;
  });
  return JSON.parse(lifted.outline, (_, value) =>
    Number.isInteger(value) && value >= firstTicket ? listsOf(redeem(lifted, value, 1))[0] : value,
  );
}

const scanNumbers = (texts: string[]) =>
  scan(`{"top_logprobs":[{${texts.map((text) => `"a":${text}`)}}]}`).top_logprobs[0].logprobs;

const pieces = ["token_id:", "7", "0", "1234567", '"', "\\", "{", "]", ":", "é", "\n", '"top_logprobs":[{', "token"];
const token = fc.array(fc.constantFrom(...pieces), { maxLength: 4 }).map((parts) => parts.join(""));
const logprob = fc.option(fc.oneof(fc.double({ min: -1e4, max: -1e-9, noNaN: true }), fc.integer({ min: -9, max: 9 })));
const entry = fc.record({ logprob, bytes: fc.jsonValue({ maxDepth: 2 }), token });
const entries = fc.array(entry, { minLength: 1, maxLength: 3 });
const steps = fc.array(fc.option(fc.oneof(fc.dictionary(token, logprob), entries)), { maxLength: 4 });

test("lifted lists are those that JSON.parse gives, in pieces of any size, and nothing else changes", () => {
  const size = fc.oneof(fc.integer({ min: 1, max: 40 }), fc.constant(Infinity));
  fc.assert(
    fc.property(steps, entries, token, fc.nat(2), size, (top_logprobs, chat, text, indent, piece) => {
      const rest = { text, request: { top_logprobs: 20 }, usage: { tokens: 3 }, empty: { top_logprobs: [] } };
      const json = JSON.stringify({ top_logprobs, chat: { top_logprobs: chat }, ...rest }, null, indent);
      expect(scan(json, piece)).toEqual({
        top_logprobs: topLists.parse(top_logprobs),
        chat: { top_logprobs: topLists.parse([chat])[0] },
        ...rest,
      });
    }),
    { seed: 1, numRuns: 600 },
  );
});

test("a list of a whole vocabulary is lifted, between short ones", () => {
  const whole = Object.fromEntries(Array.from({ length: 150_000 }, (_, id) => [`token_id:${id}`, -1 - id / 7]));
  const top_logprobs = [{ a: -1 }, whole, { b: -2 }];
  expect(scan(JSON.stringify({ top_logprobs }))).toEqual({ top_logprobs: topLists.parse(top_logprobs) });
});

test("numbers are read to the bit", () => {
  const next = normals(1);
  const texts = Array.from({ length: 20_000 }, (_, at) => {
    const value = -Math.exp(Math.min(40, next() * (at % 2 ? 3 : 50)));
    return [String(value), String(Math.fround(value)), value.toPrecision(1 + (at % 25)), value.toExponential()];
  }).flat();
  const ties = ["9007199254740993", "9007199254740995", "1.00000000000000011102230246251565404236316680908203125"];
  texts.push(...ties, "0", "-0.0", "0e9", "-9999.0", "1E+2", "5e-324", "1e999", "1e-05", "17999999999999999999");
  const read = scanNumbers(texts);
  expect(texts.filter((text, at) => !Object.is(read[at], Number(text)))).toEqual([]);
  expect(scanNumbers(["NaN", "null", "-Infinity", "Infinity"])).toEqual([Number.NaN, Number.NaN, -Infinity, Infinity]);
});

test.each(["01", "1.", ".5", "1e", "+1", "-", "nan", "1,"])("%s is left for JSON.parse to refuse", (text) => {
  expect(() => scanNumbers([text])).toThrow(SyntaxError);
});
