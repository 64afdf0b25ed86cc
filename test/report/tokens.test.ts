import { expect, test } from "vitest";
import { compareTokens } from "../../compare/tokens/compare-tokens.ts";
import { paragraphs } from "../../report/terminal/table.ts";
import { tokenLines } from "../../report/tokens.ts";
import { simulate, written } from "../support/logits.ts";

const golden = simulate();

test("identical runs take one line", () => {
  expect(tokenLines(compareTokens({ golden, candidate: golden }), { detail: true })).toEqual([
    "compared 144 of 144 steps in 6 prompts; tokens and logprobs are identical",
  ]);
});

test("a failure opens with its value, its limit and the limit's source", () => {
  const candidate = simulate({ edit: (logits) => logits.map((logit) => logit * 0.9) });
  const lines = tokenLines(compareTokens({ golden, candidate, format: "bfloat16" }), { detail: false });
  expect(lines[0]).toBe("the logits are 0.900 ± 0.000 times the golden's (limit 0.78%, from bf16 rounding)");
  expect(lines).toHaveLength(4);
});

test("a pass says what it would have caught, and detail lists each prompt", () => {
  const result = compareTokens({ golden, candidate: simulate({ noise: 0.1 }) });
  expect(tokenLines(result, { detail: false })[1]).toMatch(/a gain error of [\d.]+% would fail$/);
  expect(tokenLines(result, { detail: true }).filter((line) => line.startsWith('pass "p'))).toHaveLength(6);
});

test("tokens and names cannot drive a terminal or break a line", () => {
  const [name, token] = ["a\u001b[2J\n", "\u009b31m\u202e\n"];
  const result = compareTokens({
    golden: [written(name, { [token]: 0.999, x: 0.0001 })],
    candidate: [written(name, { x: 0.999, [token]: 0.0001 })],
  });
  const text = paragraphs([[tokenLines(result, { detail: true }).join(" ")]]).trim();
  expect(text).toContain('forks at step 0 from "\\u009b31m\\u202e\\n" to "x"');
  expect(text).not.toMatch(/[\p{Cc}\p{Bidi_Control}]/u);
});
