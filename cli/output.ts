import { fstatSync, lstatSync, rmSync, writeFileSync } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { explained, hasCode } from "../harness/errors.ts";
import { terminalText } from "../harness/terminal.ts";

type Render = () => string | Promise<string>;

export function print(lines: string[]): Promise<void> {
  return writeOut(terminalText(lines));
}

/** Writes all of a result to stdout, or fails. A reader that has left, such as `head`, changes no exit code. */
async function writeOut(text: string): Promise<void> {
  try {
    // `process.stdout` does not notice when a full disk takes only part of a write.
    if (fstatSync(1).isFile()) return writeFileSync(1, text);
    const stdout = process.stdout.once("error", () => {});
    await promisify<string, void>(stdout.write.bind(stdout))(text);
  } catch (error) {
    if (!hasCode(error, "EPIPE")) throw explained(error, "cannot write to stdout");
  }
}

/**
 * Writes each report that was given a path, or leaves none. A path of `-` takes stdout from the terminal report, which
 * must come from `terminalText`.
 */
export async function writeReports(
  terminal: Render,
  files: [path: string | undefined, render: Render][] = [],
): Promise<void> {
  const begun: string[] = [];
  async function write(path: string, text: string): Promise<void> {
    await mkdir(dirname(path), { recursive: true });
    const file = await open(path, "w");
    begun.push(path);
    await file.writeFile(text).finally(() => file.close());
  }
  try {
    for (const [path, render] of files)
      if (path !== undefined && path !== "-")
        await write(path, await render()).catch((error) => Promise.reject(explained(error, `cannot write ${path}`)));
    const document = files.find(([path]) => path === "-")?.[1];
    await (document ? print((await document()).replace(/\n$/, "").split("\n")) : writeOut(await terminal()));
  } catch (error) {
    for (const path of begun) if (lstatSync(path, { throwIfNoEntry: false })?.isFile()) rmSync(path);
    throw error;
  }
}
