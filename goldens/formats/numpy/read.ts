import { checkLimit, type Input, Malformed } from "../input.ts";
import { remembering } from "../remember.ts";
import type { Value } from "../value.ts";
import type { ZipEntry } from "../zip/directory.ts";
import { entryInput } from "../zip/entry.ts";
import { type ArrayLayout, parseDescr, parseShape, viewArray } from "./descr.ts";

export const npyMagic = "\x93NUMPY";

/** numpy's own limit. */
const largestHeader = 10_000;

const jsonTokens: Record<string, string> = { "(": "[", ")": "]", True: "true", False: "false", L: "" };

/** The header is a Python literal. Python 2 wrote an `L` after its integers. */
function parseHeader(text: string): Record<string, unknown> {
  const json = text.replace(/'([^']*)'|"([^"]*)"|,(?=\s*[)\]}])|[()L]|True|False/g, (token, single, double) =>
    (single ?? double) === undefined ? (jsonTokens[token] ?? "") : JSON.stringify(single ?? double),
  );
  try {
    const header = JSON.parse(json);
    if (typeof header.fortran_order === "boolean") return header;
  } catch {}
  throw new Malformed("its .npy header is malformed");
}

function parseLayout(text: string): ArrayLayout {
  const header = parseHeader(text);
  return { item: parseDescr(header.descr), shape: parseShape(header.shape), fortran: !!header.fortran_order };
}

const layoutOf = remembering(parseLayout);

export function parseNpy(input: Input): Value {
  const lead = input.read(0, 12);
  const version = lead[6]!;
  if (lead.toString("latin1", 0, 6) !== npyMagic || version < 1 || version > 3)
    throw new Malformed("it holds an array that is not in .npy format 1, 2 or 3");
  const [start, length] = version === 1 ? [10, lead.readUInt16LE(8)] : [12, lead.readUInt32LE(8)];
  checkLimit("its .npy header", length, largestHeader);
  const layout = layoutOf(input.read(start, length).toString(version === 3 ? "utf8" : "latin1"));
  const bytes = input.size - start - length;
  return viewArray(layout, input.source(start + length, bytes), bytes);
}

export function parseNpz(input: Input, entries: ZipEntry[]): Value {
  const arrays = entries.filter(({ name }) => name.endsWith(".npy"));
  if (arrays.length === 0) throw new Malformed("it is a zip archive with neither a data.pkl nor any .npy array");
  return new Map(arrays.map((entry) => [entry.name.slice(0, -4), parseNpy(entryInput(input, entry))]));
}
