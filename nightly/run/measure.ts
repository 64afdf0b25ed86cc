import { mkdir, readdir, rm } from "node:fs/promises";
import { join } from "node:path";
import { readLocalRun } from "../../goldens/run-folder/read-manifest.ts";
import { fetchRun } from "../../goldens/stores/fetch.ts";
import { joinKey } from "../../goldens/stores/location.ts";
import { runId } from "../../goldens/stores/remote-run.ts";
import type { Upload } from "../../goldens/stores/store.ts";
import { messageOf } from "../../harness/errors.ts";
import { labelled } from "../../harness/job.ts";
import { redactor } from "../../harness/secrets.ts";
import { whyStale } from "../ledger/basis.ts";
import { claimCommit } from "../ledger/claim.ts";
import { entryKey, filesKey, type Ledger, readResult } from "../ledger/ledger.ts";
import { type NightlyResult, shortSha } from "../ledger/result.ts";
import type { Runner } from "../runner.ts";
import { describeCommit, switchTo } from "../source/checkout.ts";
import { dashboardFile } from "./dashboard.ts";
import { runSteps } from "./steps.ts";

export type Outcome =
  | { sha: string; action: "measured" | "reused"; result: NightlyResult }
  | { sha: string; action: "left"; heldBy: string; result?: undefined };

/** A commit's result for the present golden and settings: the stored one, or a new one unless another runner is at it. */
export async function obtainResult(runner: Runner, ledger: Ledger, sha: string, overwrite = false): Promise<Outcome> {
  const reuse = (result: NightlyResult | undefined): Outcome | false =>
    !overwrite && result !== undefined && !whyStale(result, runner.basis) && { sha, action: "reused", result };
  runner.signal?.throwIfAborted();
  const known = reuse(await readResult(ledger, sha));
  if (known) return known;
  const claim = await claimCommit(ledger, sha, runner);
  if ("heldBy" in claim) return { sha, action: "left", heldBy: claim.heldBy };
  try {
    // Another runner may have finished between the first look and the claim.
    const present = await readResult(ledger, sha);
    const stale = present && whyStale(present, runner.basis);
    if (stale) runner.onNotice?.(`${shortSha(sha)}: the stored result no longer holds, since ${stale}`);
    return reuse(present) || (await measure(runner, ledger, sha, present === undefined));
  } finally {
    await claim.release();
  }
}

async function measure(outer: Runner, ledger: Ledger, sha: string, exclusive: boolean): Promise<Outcome> {
  const runner = labelled(outer, shortSha(sha));
  const { checkout, signal, onProgress } = runner;
  const golden = await fetchRun(runner.goldenLocation, { signal, onProgress });
  const { manifest, manifestBytes } = await readLocalRun(golden);
  const folder = join(runner.work, "latest");
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder);
  await switchTo(checkout, sha);
  const { measurements, ...findings } = await runSteps(runner, sha, golden, folder);

  const finishedAt = new Date().toISOString();
  const result: NightlyResult = {
    format: 1,
    repository: ledger.repository,
    branch: ledger.branch,
    device: ledger.device,
    commit: await describeCommit(checkout, sha),
    golden: runId(manifestBytes),
    settings: runner.basis.settings,
    finishedAt,
    ...findings,
    metrics: measurements.map(({ record: _, ...metric }) => metric),
    // Each attempt has a folder of its own, so a result never points at another attempt's logs.
    files: joinKey(filesKey(ledger, sha), finishedAt.replace(/[-:.]/g, "")),
  };
  onProgress?.("storing the result");
  if (measurements.length > 0) {
    const marker = dashboardFile(result, measurements, runner.device, runner.target.model ?? manifest.model);
    // Hours of building are not to be lost with a dashboard that is down.
    await runner.dashboard?.write({ files: [], marker, exclusive: false }).catch((error: unknown) => {
      result.problems.push(redactor()(`the dashboard did not take the records: ${messageOf(error)}`));
    });
  }
  const summary = {
    key: joinKey(result.files, "summary.md"),
    content: Buffer.from(runner.summarise(result)),
    type: "text/markdown; charset=utf-8",
  };
  const won = await ledger.store.write({
    files: [summary, ...(await logsOf(folder, result.files))],
    marker: {
      key: entryKey(ledger, "results", sha),
      content: Buffer.from(JSON.stringify(result)),
      type: "application/json",
    },
    exclusive,
  });
  return won
    ? { sha, action: "measured", result }
    : { sha, action: "reused", result: (await readResult(ledger, sha))! };
}

async function logsOf(folder: string, key: string): Promise<Upload[]> {
  const paths = await readdir(folder, { recursive: true });
  return paths
    .filter((path) => path.endsWith(".log") || path === "comparison.json")
    .map((path) => ({
      key: joinKey(key, path),
      content: { path: join(folder, path) },
      type: "text/plain; charset=utf-8",
    }));
}
