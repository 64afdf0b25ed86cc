import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { captureRun } from "../../capture/capture.ts";
import { overLimit } from "../../compare/over-limit.ts";
import type { Comparison, Finding } from "../../compare/result.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import type { ResolvedTarget } from "../../harness/config/resolve-target.ts";
import type { NightlyResult } from "../ledger/result.ts";
import type { Runner } from "../runner.ts";

export type Judgement = Pick<NightlyResult, "status" | "summary" | "origin" | "failed" | "errors" | "provenance">;

/** Replays the golden into `folder`, which also gets `replay.log` and `comparison.json`. */
export async function judgeReplay(
  runner: Runner,
  golden: string,
  target: ResolvedTarget,
  folder: string,
  signal: AbortSignal,
): Promise<Judgement> {
  const { config, onProgress, onNotice } = runner;
  const { path, manifest } = await captureRun({
    ...target,
    config,
    replay: golden,
    out: join(folder, "replay"),
    signal,
    onProgress,
    onNotice,
  });
  const comparison = await runner.compare(golden, path);
  // The result is for other machines, where this one's cache and work folder mean nothing.
  const portable = (text: string) => text.split(path).join("replay").split(golden).join(runner.goldenLocation);
  const report = JSON.parse(runner.renderJson(comparison), (_, item) =>
    typeof item === "string" ? portable(item) : item,
  );
  await writeFile(join(folder, "comparison.json"), JSON.stringify(report));
  const { verdict, summary, origin, blocks, findings } = comparison;
  return {
    status: verdict,
    summary: portable(origin && findings[0] ? `${summary}: ${whatFails(findings[0])}` : summary),
    origin: origin && blockName(origin),
    failed: blocks.filter(({ status }) => status === "fail").map(blockName),
    errors: errorsOf(comparison),
    provenance: manifest.provenance,
  };
}

/** A history keeps only each block's median error, which a fault in a few rows leaves as it was. */
function whatFails({ message, evidence }: Finding): string {
  return evidence ? `${message}; ${overLimit(evidence)}` : message;
}

function errorsOf({ blocks, tokens }: Comparison): Judgement["errors"] {
  const finite = (value: number) => (Number.isFinite(value) ? value : null);
  const entry = (name: string, measure?: { error: number; limit: { value: number } }) =>
    measure ? [{ name, error: finite(measure.error), limit: finite(measure.limit.value) }] : [];
  return [
    ...blocks.flatMap((block) => [
      ...entry(`input of ${blockName(block)}`, block.arrival),
      ...entry(blockName(block), block.output),
    ]),
    ...(tokens?.error ? entry("logprobs", { error: tokens.error.value, limit: { value: tokens.error.limit } }) : []),
  ];
}
