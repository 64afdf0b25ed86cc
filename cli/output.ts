import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { GoldensError } from "../harness/errors.ts";

type Render = () => string | Promise<string>;

/** Writes each report that was given a path. A path of `-` takes stdout from the terminal report. */
export async function writeReports(
  terminal: Render,
  files: [path: string | undefined, render: Render][],
): Promise<void> {
  const toStdout = files.filter(([path]) => path === "-");
  if (toStdout.length > 1) throw new GoldensError("only one report can go to stdout: give the others a file");
  for (const [path, render] of files) {
    if (path === undefined || path === "-") continue;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, await render());
  }
  process.stdout.write(await (toStdout[0]?.[1] ?? terminal)());
}
