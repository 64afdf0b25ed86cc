import { expect } from "vitest";
import { compare, GoldensError } from "../../api/index.ts";
import "../../api/vitest.ts";
import { goldens } from "./cli.ts";

const byExitCode = ["pass", "fail", "error", "inconclusive"];
const holds = (assertion) =>
  assertion.then(
    () => true,
    () => false,
  );

/**
 * Judges a pair through the library, the command line and the matcher, and checks that they agree. Resolves to the
 * verdict, which may be "error", and what the command printed. `flags` say the same as `options`.
 */
export async function throughEveryGate(golden, candidate, options = {}, flags = []) {
  const { exitCode, all } = await goldens(["compare", golden, candidate, ...flags], { all: true });
  const verdict = byExitCode[exitCode];
  const result = await compare({ golden, candidate, ...options }).catch((error) => error);
  expect(result instanceof GoldensError ? "error" : result.verdict).toBe(verdict);
  expect([
    await holds(expect(candidate).toMatchGolden(golden, options)),
    await holds(expect(candidate).not.toMatchGolden(golden, options)),
  ]).toEqual([verdict === "pass", verdict === "fail"]);
  return { verdict, text: all.replace(/\s+/g, " ") };
}

/** What `throughEveryGate` resolves to for this verdict, with output that matches. */
export const gives = (verdict, pattern = /./) => ({ verdict, text: expect.stringMatching(pattern) });
