import { closeSync, openSync, readSync, rmSync, statSync } from "node:fs";
import { parseArgs } from "node:util";
import { formats } from "./output.ts";

/** How the reports of goldens begin, and no file of a user's does. */
const beginnings = [
  /^\{\s*"verdict":/,
  /^\{\s*"(location|store|criterion|out|jobId)": ".*",\s*"(kind|outcomes|firstBad|runner|out)":/,
  /^\{\s*"ranks": \[\s*\{\s*"path":/,
  /^<\?xml [^>]*>\s*<testsuites name="goldens compare"/,
  /^(<!-- goldens compare -->|## Drift [A-Z]+:)/,
  /^<!doctype html>.*content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">\n<title>/s,
];

export function isReport(path: string): boolean {
  const start = startOf(path);
  return beginnings.some((beginning) => beginning.test(start));
}

/** A file's first 64 KiB. Anything that is no file is empty. */
export function startOf(path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) return "";
  const [file, start] = [openSync(path, "r"), Buffer.alloc(2 ** 16)];
  const length = readSync(file, start);
  closeSync(file);
  return start.toString("utf8", 0, length);
}

/**
 * Removes the earlier reports that these arguments name, so that a run which ends in an error, even one of usage,
 * leaves no old verdict behind. Any other file stays: `--json golden.json` is an easy slip.
 */
export function removeEarlierReports(args: string[]): void {
  const options = Object.fromEntries(formats.map((flag) => [flag, { type: "string" as const }]));
  const { values } = parseArgs({ args, options, strict: false });
  for (const path of formats.map((flag) => values[flag])) if (typeof path === "string" && isReport(path)) rmSync(path);
}
