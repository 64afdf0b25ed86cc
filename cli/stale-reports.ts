import { open, rm, stat } from "node:fs/promises";
import { parseArgs } from "node:util";

/** How each of `compare`'s reports begins. */
const beginnings = {
  json: /^\{\s*"verdict":/,
  junit: /^<\?xml [^>]*>\s*<testsuites name="goldens compare"/,
  markdown: /^<!-- goldens compare -->/,
  html: /^<!doctype html>.*<title>goldens compare:/s,
};

/**
 * Removes the reports of an earlier comparison that these arguments name, so that a run which ends in an error, even
 * one of usage, leaves no old verdict behind. Any other file stays: `--json golden.json` is an easy slip.
 */
export async function removeStaleReports(args: string[]): Promise<void> {
  const options = Object.fromEntries(Object.keys(beginnings).map((flag) => [flag, { type: "string" as const }]));
  const { values } = parseArgs({ args, options, strict: false });
  for (const [flag, beginning] of Object.entries(beginnings)) {
    const path = values[flag];
    if (typeof path !== "string" || !(await stat(path).catch(() => undefined))?.isFile()) continue;
    const file = await open(path);
    const { buffer } = await file.read().finally(() => file.close());
    if (beginning.test(buffer.toString())) await rm(path);
  }
}
