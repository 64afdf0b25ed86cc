import { GoldensError } from "../../harness/errors.ts";
import { byteSize } from "../../harness/format.ts";
import { readText } from "../../harness/text.ts";
import { parseFile } from "../formats/input.ts";

/** Just under the longest string that Node can hold. */
const mostBytes = 500e6;
const edgeBytes = 256;

function edgesOf(path: string): { size: number; start: string; end: string } {
  return parseFile(path, ({ size, read }) => {
    const length = Math.min(size, edgeBytes);
    return { size, start: read(0, length).toString(), end: read(size - length, length).toString() };
  });
}

export function opensLikeJson(path: string): boolean {
  const { start } = edgesOf(path);
  return /^\s*[[{]\s*["[{]/.test(start) && !start.includes("\0");
}

/** Refuses an oversized file, and most files that are cut short, without reading them. */
export async function readJsonText(path: string): Promise<string> {
  const { size, end } = edgesOf(path);
  if (size > mostBytes) {
    throw new GoldensError(
      `${path} takes ${byteSize(size)}, over the limit of ${byteSize(mostBytes)}. Split it into a folder of files.`,
    );
  }
  // A zero byte means UTF-16, which `readText` has its own message for.
  if (size > edgeBytes && /[^\]}\s]\s*$/.test(end) && !end.includes("\0")) {
    throw new GoldensError(`${path} is cut short, or is not JSON: it does not end with } or ].`);
  }
  return readText(path);
}
