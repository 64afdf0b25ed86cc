import { appendFileSync, createReadStream, readFileSync, statSync } from "node:fs";
import { rename, writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { text } from "node:stream/consumers";
import { keptPath } from "../../goldens/run-folder/kept.ts";
import type { JobOptions } from "../../harness/job.ts";

const heading = "goldens: the engine's output\n";
const timePattern = /^goldens: it last took (\d{1,6}) s for (.*)$/gm;
const [keptTimes, largestRead] = [100, 1e8];

/** Starts the log beside a run afresh, and returns its path. A file of that name that is no such log is moved aside. */
export async function startLog(run: string, onNotice: JobOptions["onNotice"]): Promise<string> {
  const log = `${resolve(run)}.log`;
  const holdsText = Boolean(statSync(log, { throwIfNoEntry: false })?.size);
  if (holdsText && (await text(createReadStream(log, { end: heading.length - 1 }))) !== heading) {
    const aside = keptPath(log, new Date());
    await rename(log, aside);
    onNotice?.(`what was in ${log} is now in ${aside}`);
  }
  const times = [...loadTimes(log)].slice(-keptTimes);
  await writeFile(log, heading + times.map(([status, seconds]) => timeLine(status, seconds)).join(""));
  return log;
}

/** By its status, the seconds that each load took last, in this run or an earlier one to the same place. */
export function loadTimes(log: string): Map<string, number> {
  const size = statSync(log, { throwIfNoEntry: false })?.size;
  const lines = size && size < largestRead ? readFileSync(log, "utf8").matchAll(timePattern) : [];
  return new Map(Array.from(lines, ([, seconds, status]) => [status!, Number(seconds)]));
}

export function logLoadTime(log: string, status: string, seconds: number): void {
  appendFileSync(log, timeLine(status, seconds));
}

const timeLine = (status: string, seconds: number) => `goldens: it last took ${Math.ceil(seconds)} s for ${status}\n`;
