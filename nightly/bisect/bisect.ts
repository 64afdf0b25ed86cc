import { setTimeout as sleep } from "node:timers/promises";
import pMap from "p-map";
import { GoldensError } from "../../harness/errors.ts";
import { whyStale } from "../ledger/basis.ts";
import { type Ledger, listCommits, readResult } from "../ledger/ledger.ts";
import { type NightlyResult, shortSha } from "../ledger/result.ts";
import { obtainResult } from "../run/measure.ts";
import { locate, type Runner, type RunnerOptions } from "../runner.ts";
import { firstParents } from "../source/checkout.ts";
import { criterionOf } from "./criterion.ts";

export interface BisectOptions extends RunnerOptions {
  good: string;
  bad: string;
  /** Follows this error or benchmark, as `drift` names it, in place of the verdict. */
  series?: string;
}

export interface Bisection {
  /** What made a commit bad. */
  criterion: string;
  /** The first commit that is known to be bad. */
  firstBad: NightlyResult;
  /** Commits just before it that could not be judged. Any of them may be the real one. */
  unjudged: NightlyResult[];
  /** How many commits had to be built. */
  built: number;
}

export async function runBisect(runner: Runner, options: BisectOptions): Promise<Bisection> {
  const { checkout } = runner;
  const { sha: goodEnd, ledger: goodLedger } = await locate(runner, options.good);
  const { sha: badEnd, ledger } = await locate(runner, options.bad);
  const base = await checkout.ask("merge-base", goodEnd, badEnd);
  if (base !== goodEnd || base === badEnd) {
    const advice = base && base !== badEnd ? `Try ${shortSha(base)}, where they part.` : "GOOD is the older commit.";
    throw new GoldensError(`${options.good} is not an ancestor of ${options.bad}. ${advice}`);
  }
  let built = 0;
  const resultOf = async (sha: string, from = ledger): Promise<NightlyResult> => {
    for (;;) {
      const outcome = await obtainResult(runner, from, sha);
      if (outcome.action === "measured") built++;
      if (outcome.action !== "left") return outcome.result;
      runner.onProgress?.(`${shortSha(sha)}: waiting for ${outcome.heldBy}`);
      await sleep(10_000, undefined, { signal: runner.signal }).catch(() => runner.signal?.throwIfAborted());
    }
  };
  const { description, mark } = criterionOf(
    await resultOf(goodEnd, goodLedger),
    await resultOf(badEnd),
    options.series,
  );

  const line = await firstParents(checkout, badEnd, goodEnd);
  const stored = await storedResults(runner, ledger, line);
  // From the newest good result on: an earlier fault of the same kind, since mended, is not the one that BAD has.
  const goodAt = stored.findLastIndex((result) => mark(result) === "good");
  let good = stored[goodAt]?.commit.sha ?? goodEnd;
  let bad = stored.slice(goodAt + 1).find((result) => mark(result) === "bad")?.commit.sha ?? badEnd;
  const skipped = new Set<string>();
  const suspects = () => line.slice(line.indexOf(good) + 1, line.indexOf(bad));
  const isOpen = () => suspects().some((sha) => !skipped.has(sha));
  if (isOpen()) await checkout.git("bisect", "start", "--no-checkout", "--first-parent", bad, good, "--");
  while (isOpen()) {
    const sha = await checkout.git("rev-parse", "BISECT_HEAD");
    const state = mark(await resultOf(sha));
    runner.onNotice?.(`${shortSha(sha)}: ${state}`);
    if (state === "good") good = sha;
    else if (state === "bad") bad = sha;
    else skipped.add(sha);
    if (isOpen()) await checkout.git("bisect", state, sha);
  }
  const unjudged = await pMap(suspects(), (sha) => resultOf(sha), { concurrency: 1 });
  return { criterion: description, firstBad: await resultOf(bad), unjudged, built };
}

async function storedResults({ basis }: Runner, ledger: Ledger, line: string[]): Promise<NightlyResult[]> {
  const done = await listCommits(ledger, "results");
  const results = await pMap(
    line.filter((sha) => done.has(sha)),
    (sha) => readResult(ledger, sha),
    { concurrency: 32 },
  );
  return results.filter((result): result is NightlyResult => result !== undefined && !whyStale(result, basis));
}
