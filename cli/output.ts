import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";

type Render = () => string | Promise<string>;

/** Writes each report that was given a path. A path of `-` takes stdout from the terminal report. */
export async function writeReports(
  terminal: Render,
  files: [path: string | undefined, render: Render][],
): Promise<void> {
  for (const [path, render] of files) {
    if (path === undefined || path === "-") continue;
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, await render());
  }
  process.stdout.write(await (files.find(([path]) => path === "-")?.[1] ?? terminal)());
}
