import fc from "fast-check";
import { expect, test } from "vitest";
import { compareTokens } from "../../../compare/tokens/compare-tokens.ts";
import { meanOverPrompts } from "../../../compare/tokens/statistics.ts";
import { logSoftmax, normals, simulate, written } from "../../support/logits.ts";

const oneStep = (a, b) => compareTokens({ golden: [written("a", a)], candidate: [written("a", b)] });
const term = (p, q) => p * Math.log(p / q);

test("KL counts the mass outside the lists", () => {
  const { kl, largestDifferences } = oneStep({ x: 0.5, y: 0.3 }, { x: 0.4, y: 0.1 });
  expect(kl.value).toBeCloseTo(term(0.5, 0.4) + term(0.3, 0.1) + term(0.2, 0.5), 9);
  expect(largestDifferences).toMatchObject([{ token: "y", step: 0, weighted: expect.closeTo(0.3 * Math.log(3), 9) }]);
});

test("lists with no token in common are far apart", () => {
  expect(oneStep({ a: 0.98, b: 0.001 }, { c: 0.98, d: 0.001 }).kl.value).toBeGreaterThan(5);
});

test("a floored entry is a token below the list, not a difference of thousands", () => {
  const [golden, candidate] = [written("a", { x: 0.9, y: 0.09, z: 1e-30 }), written("a", { x: 0.9, y: 0.09, z: 0 })];
  for (const floor of [-Infinity, -9999]) {
    candidate.top[0].logprobs[2] = floor;
    const { kl, error, verdict } = compareTokens({ golden: [golden], candidate: [candidate] });
    expect([kl.value, error.value, verdict]).toEqual([expect.closeTo(0, 6), 0, "inconclusive"]);
  }
});

test("KL equals the whole vocabulary's with full lists, and stays near or below it with short ones", () => {
  const logits = fc.array(fc.double({ min: -4, max: 4, noNaN: true }), { minLength: 12, maxLength: 12 });
  fc.assert(
    fc.property(logits, logits, fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 12 }), (x, y, kA, kB) => {
      const [a, b] = [logSoftmax(x), logSoftmax(y)];
      const exact = a.reduce((sum, logprob, id) => sum + Math.exp(logprob) * (logprob - b[id]), 0);
      const top = (all, k) =>
        Object.fromEntries(
          all
            .map((logprob, id) => [`t${id}`, Math.exp(logprob)])
            .sort((u, v) => v[1] - u[1])
            .slice(0, k),
        );
      expect(oneStep(top(a, 12), top(b, 12)).kl.value).toBeCloseTo(exact, 4);
      expect(oneStep(top(a, kA), top(b, kB)).kl.value).toBeLessThan(1.5 * exact + 0.05);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test("masses are exact to float64 rounding, in lists of any length and order", () => {
  const next = normals(5);
  for (const length of [2, 63, 64, 5000, 70_000, 3]) {
    const logits = Array.from({ length }, () => 6 * next());
    const [a, b] = [logits, logits.map((logit) => logit + 0.3 * next())].map(logSoftmax);
    const keys = a.map((_, index) => index * 4096);
    const run = (own, order) => [
      { name: "a", tokens: [0], logprobs: [own[0]], top: [{ keys: order(keys), logprobs: order(own) }] },
    ];
    const { kl } = compareTokens({ golden: run(a, (list) => list), candidate: run(b, (list) => list.toReversed()) });
    const exact = a.reduce((sum, logprob, id) => sum + Math.exp(logprob) * (logprob - b[id]), 0);
    // Each side is given a millionth of mass outside its list.
    expect(kl.value * (1 + 1e-6)).toBeCloseTo(exact, 12);
  }
});

test("any figures give a result that survives JSON", () => {
  const logprob = fc.oneof(fc.double({ min: -30, max: 0 }), fc.constantFrom(0, -9999, -Infinity, 25), fc.double());
  const entry = fc.tuple(fc.nat(3), logprob);
  const steps = fc.array(
    fc.tuple(fc.constantFrom(0, 0, 0, 0, 0, 0, 0, 1), logprob, fc.array(entry, { maxLength: 5 })),
    { maxLength: 14, size: "max" },
  );
  const run = steps.map((made) => [
    {
      name: "a",
      tokens: made.map(([token]) => token),
      logprobs: made.map(([, value]) => value),
      top: made.map(([, , list]) => ({ keys: list.map(([id]) => id), logprobs: list.map(([, value]) => value) })),
    },
  ]);
  fc.assert(
    fc.property(run, run, (golden, candidate) => {
      JSON.stringify(compareTokens({ golden, candidate }), (key, value) => {
        if (typeof value === "number" && !Number.isFinite(value)) throw new Error(`${key} is ${value}`);
        return value;
      });
    }),
    { seed: 1, numRuns: 600 },
  );
});

test("the interval holds the mean when each prompt has its own offset", () => {
  const next = normals(3);
  const spans = [0, 4, 14, 44, 74].map((from, at, all) => ({ from, to: all[at + 1] ?? 234 }));
  const misses = Array.from({ length: 1000 }, () => {
    const prompts = spans.map(({ from, to }) => {
      const offset = 0.6 * next();
      return Array.from({ length: to - from }, () => offset + next());
    });
    const { value, margin } = meanOverPrompts(Float64Array.from(prompts.flat()), spans);
    return Math.abs(value) > margin;
  });
  expect(misses.filter(Boolean).length).toBeLessThanOrEqual(20);
});

test("a result stays small however long the run, and its window holds the fork", () => {
  const golden = simulate({ prompts: 1, steps: 1000, k: 5 });
  const candidate = structuredClone(golden);
  candidate[0].tokens[700] = 999;
  const many = (run) => Array.from({ length: 100 }, () => ({ ...run[0] }));
  const { prompts } = compareTokens({ golden: many(golden), candidate: many(candidate) });
  expect(prompts.filter(({ stream }) => stream)).toHaveLength(32);
  const { from, steps } = prompts[0].stream;
  expect(steps).toHaveLength(256);
  expect(steps[700 - from].candidate).toBe("token_id:999");
});
