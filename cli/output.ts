import { fstatSync, lstatSync, rmSync, writeFileSync } from "node:fs";
import { mkdir, open } from "node:fs/promises";
import { dirname } from "node:path";
import { promisify } from "node:util";
import { explained, hasCode } from "../harness/errors.ts";
import { terminalText } from "../harness/terminal.ts";
import { renderJson } from "../report/json.ts";

/** The flags that name a report's file. */
export const formats = ["json", "junit", "markdown", "html"] as const;

type Format = (typeof formats)[number];
type Render<Result> = (result: Result) => string;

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
export async function writeReports<Result>(
  result: Result,
  paths: Partial<Record<Format, string>>,
  renderers: { terminal: Render<Result> } & Partial<Record<Format, Render<Result>>>,
): Promise<void> {
  const render = (format: Format) => (renderers[format] ?? renderJson)(result);
  const begun: string[] = [];
  async function write(path: string, text: string): Promise<void> {
    await mkdir(dirname(path), { recursive: true });
    const file = await open(path, "w");
    begun.push(path);
    await file.writeFile(text).finally(() => file.close());
  }
  try {
    for (const format of formats) {
      const path = paths[format];
      if (path !== undefined && path !== "-")
        await write(path, render(format)).catch((error) => Promise.reject(explained(error, `cannot write ${path}`)));
    }
    const piped = formats.find((format) => paths[format] === "-");
    await (piped ? print(render(piped).replace(/\n$/, "").split("\n")) : writeOut(renderers.terminal(result)));
  } catch (error) {
    for (const path of begun) if (lstatSync(path, { throwIfNoEntry: false })?.isFile()) rmSync(path);
    throw error;
  }
}
