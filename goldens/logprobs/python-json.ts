import { GoldensError, messageOf } from "../../harness/errors.ts";
import { printable } from "../../harness/format.ts";
import { byteInFile, type Lifted } from "./scan/lifted.ts";

const stringOrLiteral = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|Infinity/g;
const replacements: Record<string, string> = { NaN: "null", Infinity: "1e999" };

/**
 * JSON as Python writes it. `Infinity` keeps its value; `NaN` becomes null, as other writers make it. `locate` words
 * the position of a fault.
 */
export function parsePythonJson(text: string, source: string, locate?: (position: number) => string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    try {
      return JSON.parse(text.replace(stringOrLiteral, (match) => replacements[match] ?? match));
    } catch (error) {
      const reason = messageOf(error).replace(/at position (\d+).*$/, (words, at) => locate?.(Number(at)) ?? words);
      throw new GoldensError(`${source} is not valid JSON, or is cut short: ${printable(reason)}`);
    }
  }
}

/** The one document of a JSON file's outline, or each line's of a JSON Lines file's. */
export function* jsonDocuments(lifted: Lifted, path: string): Generator<{ value: unknown; source: string }> {
  const text = lifted.outline;
  function parse(part: string, start: number, source: string): { value: unknown; source: string } {
    const locate = (position: number) =>
      `near byte ${byteInFile(lifted, start + part.length - part.trimStart().length + position)} of the file`;
    return { value: parsePythonJson(part.trim(), source, locate), source };
  }

  const whole = text.trim();
  if (!isDocument(whole.slice(0, Math.max(0, whole.indexOf("\n"))))) {
    yield parse(text, 0, path);
    return;
  }
  let start = 0;
  for (const [index, line] of text.split("\n").entries()) {
    if (line.trim()) yield parse(line, start, `${path} line ${index + 1}`);
    start += line.length + 1;
  }
}

function isDocument(line: string): boolean {
  // A failed parse costs more than all the rest of a small file.
  if (!/^[^[{]|[\]}]$/.test(line.trim())) return false;
  try {
    parsePythonJson(line.trim(), "");
    return true;
  } catch {
    return false;
  }
}
