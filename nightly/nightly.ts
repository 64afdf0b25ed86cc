import { type Ledger, listCommits } from "./ledger/ledger.ts";
import { shortSha } from "./ledger/result.ts";
import { type Outcome, obtainResult } from "./run/measure.ts";
import { locate, type Runner, type RunnerOptions } from "./runner.ts";
import { firstParents, resolveCommit } from "./source/checkout.ts";

export interface NightlyOptions extends RunnerOptions {
  /** A commit, tag or branch. By default, the tip of the configured branch. */
  commit?: string;
  /** Also runs every commit since the last one that has a result, and any that a runner began and did not finish. */
  catchUp?: boolean;
  /** Also runs every commit after this one. */
  since?: string;
  /** Runs commits that have a result, too. */
  overwrite?: boolean;
}

export interface Nightly {
  store: string;
  /** Oldest first. The last is the commit that was asked for. */
  outcomes: Outcome[];
}

export async function runNightly(runner: Runner, options: NightlyOptions): Promise<Nightly> {
  const { sha, ledger } = await locate(runner, options.commit ?? runner.settings.branch);
  const outcomes: Outcome[] = [];
  for (const commit of new Set([...(await earlierCommits(runner, ledger, sha, options)), sha])) {
    const outcome = await obtainResult(runner, ledger, commit, options.overwrite);
    if (outcome.action === "measured" && commit !== sha) {
      const { status, summary } = outcome.result;
      // The summary of a failed step names that step.
      runner.onNotice?.(`${shortSha(commit)}: ${status.endsWith("failed") ? summary : `${status}: ${summary}`}`);
    }
    outcomes.push(outcome);
  }
  return { store: ledger.store.location, outcomes };
}

async function earlierCommits(
  { checkout, settings }: Runner,
  ledger: Ledger,
  tip: string,
  { since, catchUp }: NightlyOptions,
): Promise<string[]> {
  if (since !== undefined) return firstParents(checkout, tip, await resolveCommit(checkout, since, settings.branch));
  if (!catchUp) return [];
  const done = await listCommits(ledger, "results");
  const begun = await listCommits(ledger, "claims");
  const line = await firstParents(checkout, tip);
  const last = line.findLastIndex((sha) => done.has(sha));
  return line.filter((sha, at) => !done.has(sha) && (begun.has(sha) || (last >= 0 && at > last)));
}
