import { createReadStream, statSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { keptPath } from "../../goldens/stored/kept.ts";
import type { JobOptions } from "../../harness/job.ts";

const heading = "goldens: the engine's output\n";

/** Starts the log beside a run afresh, and returns its path. A file of that name that is no such log is moved aside. */
export async function startLog(run: string, onNotice: JobOptions["onNotice"]): Promise<string> {
  const log = `${resolve(run)}.log`;
  const holdsText = Boolean(statSync(log, { throwIfNoEntry: false })?.size);
  if (holdsText && (await text(createReadStream(log, { end: heading.length - 1 }))) !== heading) {
    const aside = keptPath(log, new Date());
    await rename(log, aside);
    onNotice?.(`what was in ${log} is now in ${aside}`);
  }
  await writeFile(log, heading);
  return log;
}
