import { expect, test } from "vitest";
import { pairPrompts } from "../../../compare/align/pair-prompts.ts";
import { compareTokens } from "../../../compare/tokens/compare-tokens.ts";
import { simulate, written } from "../../support/logits.ts";

const golden = simulate({ prompts: 3, steps: 12 });
const prompt = (name, fields = {}) => ({ name, tokens: [], logprobs: [], ...fields });
const partners = (a, b) => pairPrompts(a, b).map((partner) => partner?.name);

test("prompts pair by ids, else text, else name", () => {
  const trusted = [prompt("a", { promptIds: [1] }), prompt("b", { prompt: "x", promptIds: [2] }), prompt("c")];
  const other = [prompt("c", { prompt: "z" }), prompt("a", { prompt: "x" }), prompt("b", { promptIds: [1] })];
  expect(partners(trusted, other)).toEqual(["b", "a", "c"]);
});

test("repeats of one prompt pair by name, else in order", () => {
  const repeats = (...names) => names.map((name) => prompt(name, { promptIds: [1] }));
  expect(partners(repeats("a", "b", "c"), repeats("x", "a", "y"))).toEqual(["a", "x", "y"]);
});

test.each([
  [
    { promptIds: [1], prompt: "x" },
    { promptIds: [2], prompt: "x" },
  ],
  [{ prompt: "x" }, { prompt: "y" }],
  [{ promptIds: [1] }, { promptLength: 2 }],
])("one name does not pair %j with %j", (a, b) => {
  expect(() => compareTokens({ golden: [prompt("a", a)], candidate: [prompt("a", b)] })).toThrow(/share no prompt/);
});

test("a missing prompt, a generation cut short, no steps and all zeros are no pass", () => {
  const cut = golden.map((run, index) => (index === 1 ? { ...run, tokens: run.tokens.slice(0, 5) } : run));
  const zeros = [{ name: "a", tokens: [1, 2], logprobs: [0, 0] }];
  for (const [a, b, message] of [
    [golden, golden.slice(1), 'lacks 1 of 3 prompts, first "p0"'],
    [golden, cut, '"p1" after 5 of 12 steps'],
    [[prompt("a")], [prompt("a")], "no step"],
    [zeros, zeros, "every logprob"],
  ]) {
    const result = compareTokens({ golden: a, candidate: b });
    expect(result.verdict).toBe("inconclusive");
    expect(result.findings[0].message).toContain(message);
  }
});

test("nothing after a fork is scored, and an early fork on a tie proves nothing", () => {
  const rest = (token) => Array.from({ length: 10 }, () => ({ [token]: 0.99, z: 0.01 }));
  const result = compareTokens({
    golden: [written("a", { x: 0.45, y: 0.45 }, ...rest("u"))],
    candidate: [written("a", { y: 0.45, x: 0.45 }, ...rest("v"))],
  });
  expect(result).toMatchObject({ verdict: "inconclusive", stepsCompared: 1, flips: { nearTie: 1, real: 0 } });
  expect(result.kl.max).toBeCloseTo(0, 9);
  expect(result.prompts[0].stream.steps.slice(0, 2)).toMatchObject([
    { golden: "x", candidate: "y", flip: "near-tie", top: [{ token: "x" }, { token: "y" }] },
    { golden: "u", candidate: "v", kl: null },
  ]);
});

test("forced steps are all scored, whether or not the file records the engine's own choices", () => {
  const forced = simulate({ prompts: 3, steps: 12, noise: 0.4, along: golden });
  const flips = forced.flatMap(({ tokens, choices }) => tokens.filter((token, step) => token !== choices[step])).length;
  expect(flips).toBeGreaterThan(0);
  for (const candidate of [forced, forced.map((run) => ({ ...run, choices: undefined }))]) {
    expect(compareTokens({ golden, candidate })).toMatchObject({ stepsCompared: 36, agreement: 1 - flips / 36 });
  }
});

test("a fork inside a character is placed at its first token", () => {
  const run = (last) => [written("a", { x: 0.9 }, { "": 0.5 }, { [last]: 0.999, z: 0.0001 })];
  const result = compareTokens({ golden: run("本"), candidate: run("地") });
  expect(result.prompts[0].forkStep).toBe(1);
  expect(result.kl.max).toBeLessThan(1e-6);
});

test("ids join text through the token table, even where it has gaps or collisions", () => {
  const textOf = (id) => (id % 10 === 0 ? "\uFFFD" : `t${id}`);
  const candidate = golden.map((run) => ({
    ...run,
    tokens: run.tokens.map(textOf),
    // A map keyed by text keeps the last of the tokens that share it.
    top: run.top.map(({ keys, logprobs }) => {
      const map = new Map(keys.map((id, at) => [textOf(id), logprobs[at]]));
      return { keys: [...map.keys()], logprobs: [...map.values()] };
    }),
  }));
  const table = (ids) => Object.fromEntries(ids.map((id) => [id, textOf(id)]));
  for (const ids of [[...Array(200).keys()], golden.flatMap(({ tokens }) => tokens)]) {
    const result = compareTokens({ golden, candidate, tokenText: table(ids) });
    expect(result).toMatchObject({ verdict: "pass", stepsCompared: 36, identical: true });
  }
  expect(() => compareTokens({ golden, candidate })).toThrow(/by id and the other by text/);
});
