import fc from "fast-check";
import { expect, test } from "vitest";
import { flattenMaps } from "../../../goldens/logprobs/flatten-maps.ts";
import { topListSchema } from "../../../goldens/logprobs/top-list.ts";

const pieces = ["token_id:", "7", "0", '"', "\\", "{", "}", "]", ":", "é", '"top_logprobs":[{', "token", "logprob"];
const token = fc.array(fc.constantFrom(...pieces), { maxLength: 3 }).map((parts) => parts.join(""));
const logprob = fc.double({ min: -1e4, max: -1e-9, noNaN: true });
const maps = fc.array(fc.option(fc.dictionary(token, logprob)), { maxLength: 4 });
const chat = fc.array(fc.record({ logprob, token }), { maxLength: 3 });

test("flattened maps hold the same lists, and nothing else changes", () => {
  fc.assert(
    fc.property(maps, chat, token, fc.nat(2), (top_logprobs, entries, text, indent) => {
      const rest = { text, token_logprobs: [], content: [{ top_logprobs: entries }], 'x"top_logprobs': [{ a: 1 }] };
      const json = JSON.stringify({ top_logprobs, ...rest }, null, indent);
      const { top_logprobs: flattened, ...others } = JSON.parse(flattenMaps(json));
      const read = (lists) => lists.map((list) => topListSchema.parse(list));
      expect(flattened.every((list) => list === null || Array.isArray(list))).toBe(true);
      expect(read(flattened)).toEqual(read(top_logprobs));
      expect(others).toEqual(rest);
    }),
    { seed: 1, numRuns: 500 },
  );
});
