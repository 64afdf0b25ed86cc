import { count, printable } from "../../harness/format.ts";
import { isRecord } from "../../harness/json.ts";
import { type Dtype, dtypeBytes } from "../tensor/dtype.ts";
import { byteLength, type Tensor } from "../tensor/tensor.ts";
import { readChunks } from "../tensor/values.ts";
import { checkLimit, checkRange, checkShape, type Input, Malformed, parseFile } from "./input.ts";
import { writeWhole } from "./output.ts";
import { type RareFloat, rareFloats, widenRareFloat } from "./rare-floats.ts";
import { remembering } from "./remember.ts";

export interface Safetensors {
  tensors: Map<string, Tensor>;
  metadata: Record<string, string>;
}

const largestHeader = 16e6;
/** The tokens of a replay take up to 11 tensors a case, and a suite may have 10,000 cases. */
const mostTensors = 120_000;
/** A tensor takes about 12 brackets, colons and commas, and `JSON.parse` spends up to 100 bytes on each. */
const mostMarks = 12 * mostTensors;

const isCounts = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((item) => Number.isInteger(item) && item >= 0);

function countMarks(json: string): number {
  const [quote, backslash, brace, bracket, colon, comma] = Buffer.from('"\\{[:,');
  let [marks, quoted] = [0, false];
  for (let at = 0; at < json.length; at++) {
    const byte = json.charCodeAt(at);
    if (byte === quote) quoted = !quoted;
    else if (byte === backslash) at++;
    else if (!quoted && (byte === brace || byte === bracket || byte === colon || byte === comma)) marks++;
  }
  return marks;
}

function parseJson(text: string): Record<string, unknown> {
  if (text.length > mostMarks && countMarks(text) > mostMarks)
    throw new Malformed(`its header is over the limit of ${count(mostTensors, "tensor")}, or nests too deeply`);
  try {
    const header: unknown = JSON.parse(text);
    if (isRecord(header)) return header;
  } catch {}
  throw new Malformed("its safetensors header is not a JSON object");
}

// Checked by hand: on a header of thousands of tensors a schema costs several times the parse.
function parseEntry(name: string, entry: unknown) {
  const refuse = (problem: string) => new Malformed(`tensor "${printable(name)}" ${problem}`);
  const { dtype, shape, data_offsets: offsets } = isRecord(entry) ? entry : ({} as Record<string, unknown>);
  if (typeof dtype !== "string" || !isCounts(shape) || !isCounts(offsets) || offsets.length !== 2)
    throw refuse("lacks a valid dtype, shape or data_offsets");
  const rare = Object.hasOwn(rareFloats, dtype) ? (dtype as RareFloat) : undefined;
  if (!rare && !Object.hasOwn(dtypeBytes, dtype)) throw refuse(`has the unsupported dtype ${printable(dtype)}`);
  const [start, end] = offsets as [number, number];
  const stored = rare ? "U8" : (dtype as Dtype);
  const needed = checkShape(stored, shape);
  if (end - start !== needed) throw refuse(`has ${end - start} bytes where its shape needs ${needed}`);
  return { dtype: stored, rare, shape, start, end };
}

const parseHeader = remembering((text) => {
  const header = parseJson(text);
  const metadata = header.__metadata__ ?? {};
  if (!isRecord(metadata) || !Object.values(metadata).every((value) => typeof value === "string"))
    throw new Malformed("its __metadata__ is not a map of strings");

  const entries = Object.keys(header)
    .filter((name) => name !== "__metadata__")
    .map((name) => [name, parseEntry(name, header[name])] as const);
  let used = 0;
  for (const [name, { start, end }] of entries.toSorted(([, a], [, b]) => a.start - b.start || a.end - b.end)) {
    if (start !== used) throw new Malformed(`tensor "${printable(name)}" overlaps another or follows a gap`);
    used = end;
  }
  return { entries, used, metadata: metadata as Record<string, string> };
});

export function parseSafetensors(input: Input): Safetensors {
  const length = Number(input.read(0, 8).readBigUInt64LE());
  checkLimit("its safetensors header", length, largestHeader);
  const { entries, used, metadata } = parseHeader(input.read(8, length).toString());
  checkRange(input, 8 + length, used);
  if (8 + length + used < input.size) throw new Malformed("it has bytes after its last tensor");

  const tensors = new Map<string, Tensor>();
  for (const [name, { dtype, rare, shape, start, end }] of entries) {
    const tensor = { dtype, shape, source: input.source(8 + length + start, end - start) };
    tensors.set(name, rare ? widenRareFloat(rare, tensor) : tensor);
  }
  return { tensors, metadata };
}

export async function readSafetensors(path: string): Promise<Safetensors> {
  return parseFile(path, parseSafetensors);
}

/** The file's bytes. Wider types go first, so that every tensor is aligned. */
export async function* encodeSafetensors(
  tensors: Map<string, Tensor>,
  metadata?: Record<string, string>,
): AsyncGenerator<Uint8Array> {
  const laidOut = [...tensors].sort(([, a], [, b]) => dtypeBytes[b.dtype] - dtypeBytes[a.dtype]);
  const offsets = new Map<string, number[]>();
  let used = 0;
  for (const [name, tensor] of laidOut) {
    offsets.set(name, [used, used + byteLength(tensor)]);
    used += byteLength(tensor);
  }
  const entries = [...tensors].map(([name, { dtype, shape }]) => [
    name,
    { dtype, shape, data_offsets: offsets.get(name) },
  ]);
  const json = Buffer.from(JSON.stringify({ __metadata__: metadata, ...Object.fromEntries(entries) }));
  const header = Buffer.alloc(8 + Math.ceil(json.length / 8) * 8, " ");
  header.writeBigUInt64LE(BigInt(header.length - 8));
  json.copy(header, 8);
  yield header;
  for (const [, tensor] of laidOut) yield* readChunks(tensor);
}

export function writeSafetensors(
  path: string,
  tensors: Map<string, Tensor>,
  metadata?: Record<string, string>,
): Promise<void> {
  return writeWhole(path, encodeSafetensors(tensors, metadata));
}
