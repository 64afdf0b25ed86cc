import { expect, test } from "vitest";
import { differences } from "../../../compare/attention/differences.ts";
import { columnWords } from "../../../compare/attention/words.ts";

const spans = [{ name: "keys", from: 0, to: 2 }];
const [sound, broken] = [Float32Array.of(3, 4), Float32Array.of(3, Number.NaN)];
const withFirst = (first) =>
  differences(
    [0, 1, 2].map((position) => ({ case: 0, position, golden: sound, candidate: sound, ...(position ? {} : first) })),
    spans,
    [0.01, 0.01],
  );

test("a NaN in the candidate's cache is wrong, and one in the golden's is not held against it", () => {
  expect(columnWords(withFirst({ candidate: broken }))).toBe("not finite");
  expect(withFirst({ golden: broken, candidate: broken }).wrong).toEqual([]);
});
