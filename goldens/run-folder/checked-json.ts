import { createHash } from "node:crypto";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { sortedJson } from "../../harness/json.ts";
import { formatVersion } from "./manifest.ts";

/** Of the values and not the text, so that other line ends, indentation or key order, as git and jq make, are no damage. */
const checksumOf = (value: object, write = sortedJson) => createHash("sha256").update(write(value)).digest("hex");

/** A manifest or an export's context as JSON that ends in its own checksum. */
export function toCheckedJson(value: object, indent?: number): string {
  return JSON.stringify({ ...value, checksum: checksumOf(value) }, null, indent);
}

/** Parses such JSON, or that of format 1, which has no checksum. `remedy` follows the word of any damage. */
export function fromCheckedJson(text: string, source: string, remedy: string): object {
  const damaged = (how: string) => new GoldensError(`${source} is damaged (${how}). ${remedy}`);
  let parsed: { format?: unknown; checksum?: unknown };
  try {
    parsed = { ...JSON.parse(text) };
  } catch (error) {
    throw damaged(messageOf(error));
  }
  const { checksum, ...value } = parsed;
  if (typeof value.format === "number" && value.format > formatVersion)
    throw new GoldensError(
      `${source} is in format ${value.format}, and this release reads up to ${formatVersion}. Upgrade goldens.`,
    );
  // The first runs of format 2 have the checksum of their keys in the order written.
  const isSound = () => checksum === checksumOf(value) || checksum === checksumOf(value, JSON.stringify);
  if ((value.format === formatVersion || checksum !== undefined) && !isSound())
    throw damaged("it does not match its checksum, as after an edit");
  return value;
}
