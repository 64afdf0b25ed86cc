import { GoldensError, messageOf } from "../../harness/errors.ts";
import { printable } from "../../harness/format.ts";
import { flattenMaps } from "./flatten-maps.ts";

const stringOrLiteral = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|Infinity/g;
const replacements: Record<string, string> = { NaN: "null", Infinity: "1e999" };

/** JSON as Python writes it. `Infinity` keeps its value; `NaN` becomes null, as other writers make it. */
export function parsePythonJson(text: string, source: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    try {
      return JSON.parse(text.replace(stringOrLiteral, (match) => replacements[match] ?? match));
    } catch (error) {
      throw new GoldensError(`${source} is not valid JSON, or is cut short: ${printable(messageOf(error))}`);
    }
  }
}

/** The one document of a JSON file, or each line's of a JSON Lines file, with top-k maps as flat lists. */
export function* jsonDocuments(text: string, source: string): Generator<{ value: unknown; source: string }> {
  const whole = text.trim();
  const firstLine = whole.slice(0, Math.max(0, whole.indexOf("\n")));
  if (!isDocument(firstLine)) {
    yield { value: parsePythonJson(flattenMaps(whole), source), source };
    return;
  }
  for (const [index, line] of text.split("\n").entries()) {
    const place = `${source} line ${index + 1}`;
    if (line.trim()) yield { value: parsePythonJson(flattenMaps(line.trim()), place), source: place };
  }
}

function isDocument(line: string): boolean {
  try {
    parsePythonJson(flattenMaps(line.trim()), "");
    return true;
  } catch {
    return false;
  }
}
