import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { chmod, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { createInterface } from "node:readline";
import type { Manifest } from "../../goldens/run-folder/manifest.ts";
import { makeDraftFolder } from "../../goldens/run-folder/publish.ts";
import { cacheEntry } from "../../goldens/stores/cache-entry.ts";
import { GoldensError, hasCode } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import { version } from "../../harness/package.ts";
import { readReplies } from "../engine/exchange.ts";
import { decodeFrames } from "../engine/frames.ts";
import { LogWatcher } from "../engine/log.ts";
import { dataRanks } from "../engine/settings.ts";
import { scopeOf } from "../prepare.ts";
import { engineStarts } from "../production.ts";
import { Recording } from "../recording.ts";
import { inGroups } from "../suites/cases.ts";
import { sealedFiles } from "./layout.ts";
import { checkOutput, type OutputIndex, readCommitted, readJson } from "./output.ts";
import { planFromOutline, sealedPlanSchema } from "./plan.ts";

class RepliesEnd extends Error {}

/** A folder in the cache that holds a job's output as a stored run. The output itself is only read. */
export async function unseal(output: string, job: JobOptions): Promise<string> {
  const index = await checkOutput(output);
  const key = createHash("sha256")
    .update(JSON.stringify([version, index]))
    .digest("hex");
  const folder = cacheEntry(`sealed-${key.slice(0, 24)}`);
  if (existsSync(folder)) return folder;
  job.onProgress?.(`reading the replies in ${output}`);
  const draft = await makeDraftFolder(folder);
  try {
    // The cache may be opened to other users later.
    await chmod(draft, 0o700);
    await recordReplies(output, index, draft, job);
    // Another reader of the same output may have been quicker.
    await rename(draft, folder).catch((error) => hasCode(error, "ENOTEMPTY", "EEXIST") || Promise.reject(error));
    return folder;
  } finally {
    await rm(draft, { recursive: true, force: true });
  }
}

async function recordReplies(output: string, index: OutputIndex, draft: string, { signal }: JobOptions): Promise<void> {
  const sealed = await readJson(join(output, sealedFiles.plan), sealedPlanSchema);
  const { target, operations, outline } = sealed;
  const overridden = { model: index.model ?? target.model, engine: { ...target.engine, ...index.engine } };
  const recording = new Recording(draft, { ...target, ...overridden, python: "", launch: [] });
  recording.askedRanks = dataRanks(target);
  const frames = decodeFrames(readCommitted(output, sealedFiles.replies, index));
  const next = async () => (await frames.next()).value;
  const mismatch = new GoldensError(
    `${output} was sealed by goldens ${sealed.version}, which asked other things of the probe. Read it with that release.`,
  );
  let partial: Manifest["partial"];
  try {
    await next();
    for (const { exchanges } of engineStarts(recording, await planFromOutline(outline, output), sealed))
      for await (const exchange of exchanges) {
        signal?.throwIfAborted();
        if (exchange.request.op !== operations.shift()) throw mismatch;
        await readReplies(exchange, next, () => Promise.reject(new RepliesEnd()));
      }
    if (operations.length > 0) throw mismatch;
  } catch (error) {
    if (!(error instanceof RepliesEnd)) throw error;
    const cases = recording.running.length > 0 ? recording.running : inGroups(outline.planned)[0]!;
    partial = { case: cases.map(({ name }) => name).join(", "), ...(await whyStopped(output, index)) };
  } finally {
    await frames.return(undefined);
  }
  await recording.finish({ kind: "replay", scope: scopeOf(outline), partial });
}

async function whyStopped(output: string, { stop, crash }: OutputIndex): Promise<{ reason: string; block?: string }> {
  const log = join(output, sealedFiles.log);
  if (stop === undefined) return { reason: "the job was killed, or is still running" };
  if (!crash || !existsSync(log)) return { reason: stop };
  const watcher = new LogWatcher();
  for await (const line of createInterface({ input: createReadStream(log), crlfDelay: Infinity }))
    if (line.startsWith("goldens job: ")) watcher.reset();
    else watcher.add(line);
  return { reason: watcher.explain(crash.reported ?? undefined), block: watcher.lastBlock };
}
