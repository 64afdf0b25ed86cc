import { expect } from "vitest";
import { GoldensError } from "../harness/errors.ts";
import { renderComparison } from "../report/terminal/compare.ts";
import { type CompareOptions, compare } from "./compare.ts";

export type MatchOptions = Omit<CompareOptions, "golden" | "candidate">;

declare module "vitest" {
  // biome-ignore lint/suspicious/noExplicitAny: it must repeat vitest's own declaration
  interface Matchers<T = any> {
    /**
     * Holds where the verdict is `pass`, and with `.not` where it is `fail`. An inconclusive comparison, and runs that
     * cannot be compared, fail the test either way.
     */
    toMatchGolden(golden: string, options?: MatchOptions): Promise<void>;
  }
}

expect.extend({
  async toMatchGolden(candidate: unknown, golden: unknown, options?: MatchOptions) {
    // `compare` would take an unset variable for the default run.
    if (typeof candidate !== "string" || typeof golden !== "string")
      throw new GoldensError("toMatchGolden takes two locations: expect(CANDIDATE).toMatchGolden(GOLDEN)");
    const { isNot } = this;
    const comparison = await compare({ ...options, golden, candidate });
    const report = renderComparison(comparison, { detail: Boolean(options?.layers) });
    // A passing matcher prints nothing, and a waiver has to stay in sight.
    if (!isNot && comparison.verdict === "pass" && comparison.waivers) console.warn(report);
    return {
      pass: isNot ? comparison.verdict !== "fail" : comparison.verdict === "pass",
      message: () => `expected ${candidate} to ${isNot ? "fail against" : "match"} the golden ${golden}\n\n${report}`,
    };
  },
});
