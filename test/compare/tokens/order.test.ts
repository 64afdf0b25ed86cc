import { expect, test } from "vitest";
import { compareTokens } from "../../../compare/tokens/compare-tokens.ts";

/** Answers that all start with the same words. */
const answer = (topic) => {
  const tokens = Array.from({ length: 20 }, (_, step) => (step < 4 ? step : 100 * topic + step));
  return {
    tokens,
    logprobs: tokens.map(() => -0.001),
    top: tokens.map((id) => ({ keys: [id, 9999], logprobs: [-0.001, -9] })),
  };
};
const run = (topics, more = () => ({})) =>
  topics.map((topic, at) => ({ name: `response ${at}`, ...answer(topic), ...more(at) }));
const judge = (golden, candidate) => compareTokens({ golden, candidate }).verdict;

test.each([[[2, 1, 3]], [[2, 3]]])("responses %j with no prompts are not taken for a fault", (topics) => {
  expect(() => judge(run([1, 2, 3]), run(topics))).toThrow("the responses hold no prompts");
});

test("other answers are a fault, also beside a sound repeat, and so are swapped ones where prompts are known", () => {
  expect(judge(run([1, 2, 3]), run([4, 5, 6]))).toBe("fail");
  expect(judge(run([1, 1, 3]), run([7, 1, 3]))).toBe("fail");
  const prompts = (at) => ({ prompt: `prompt ${at}` });
  expect(judge(run([1, 2, 3], prompts), run([2, 1, 3], prompts))).toBe("fail");
});

test("two answers that fork into each other's next token are still in order", () => {
  const forking = (token, rest) => {
    const tokens = Array.from({ length: 30 }, (_, step) => (step < 11 ? step : step === 11 ? token : rest + step));
    const top = tokens.map((id, step) => ({
      keys: step === 11 ? [500, 501] : [id, 9999],
      logprobs: step === 11 ? [-0.7, -0.7] : [-0.001, -9],
    }));
    return { tokens, logprobs: top.map(({ logprobs }) => logprobs[0]), top };
  };
  const named = (answers) => answers.map((own, at) => ({ name: `response ${at}`, ...own }));
  expect(judge(named([forking(500, 100), forking(501, 200)]), named([forking(501, 300), forking(500, 400)]))).toBe(
    "pass",
  );
});
