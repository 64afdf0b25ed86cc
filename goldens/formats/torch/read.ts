import { printable } from "../../../harness/format.ts";
import { checkRange, type Input, inputFromBytes, Malformed } from "../input.ts";
import { Cursor } from "../pickle/cursor.ts";
import { readPickle } from "../pickle/read.ts";
import { longestRemembered, remembering } from "../remember.ts";
import { isTensor, type Value } from "../value.ts";
import type { ZipEntry } from "../zip/directory.ts";
import { entryInput, entrySource } from "../zip/entry.ts";
import { itemBytes, type Storage, torchRules } from "./rules.ts";

const missing = (key: string) => new Malformed(`its storage "${printable(key.slice(0, 40))}" is missing`);

/** The archive's one folder bears the name that the file was first saved under. */
export const isTorchPickle = ({ name }: ZipEntry) => /^[^/]*\/data\.pkl$/.test(name);

function unpickle(input: Input) {
  const storages = new Map<string, Storage>();
  return { value: readPickle(new Cursor(input), torchRules(storages)) as Value, storages };
}

const isFlat = (value: Value): boolean => typeof value !== "object" || value === null || isTensor(value);

/** A dict of tensors, or one alone, is cheap to copy, so one reading of its pickle serves every file that has it. */
const sharedPickle = remembering((text) => {
  const read = unpickle(inputFromBytes("", Buffer.from(text, "latin1")));
  return { ...read, shared: read.value instanceof Map ? [...read.value.values()].every(isFlat) : isFlat(read.value) };
});

function copyTensors(value: Value): Value {
  if (isTensor(value)) return { dtype: value.dtype, shape: value.shape, source: value.source };
  if (!(value instanceof Map)) return value;
  const copy = new Map<Value, Value>();
  for (const [key, item] of value) copy.set(key, copyTensors(item));
  return copy;
}

export function parseTorchZip(input: Input, entries: ZipEntry[]): Value {
  const pickle = entries.find(isTorchPickle)!;
  const folder = pickle.name.length - "data.pkl".length;
  const named = new Map<string, ZipEntry>();
  for (const entry of entries) named.set(entry.name.slice(folder), entry);
  const content = entryInput(input, pickle);
  const known =
    content.size <= longestRemembered ? sharedPickle(content.read(0, content.size).toString("latin1")) : undefined;
  const { value, storages } = known?.shared ? known : unpickle(content);
  const bigEndian = named.get("byteorder")?.size === "big".length;
  for (const [key, storage] of storages) {
    const entry = named.get(`data/${key}`);
    if (!entry) throw missing(key);
    storage.bind(entrySource(input, entry), entry.size, bigEndian);
  }
  return known?.shared ? copyTensors(value) : value;
}

const legacyMagic = 0x1950a86a20f9469cfc6cn;

/** Five pickles (a magic number, a version, the machine, the value, the storages' keys), then each storage. */
export function parseTorchLegacy(input: Input): Value {
  const storages = new Map<string, Storage>();
  const [cursor, rules] = [new Cursor(input), torchRules(storages)];
  if (readPickle(cursor, rules) !== legacyMagic) throw new Malformed("it is a plain pickle. Save it with torch.save");
  const [, , value, keys] = Array.from({ length: 4 }, () => readPickle(cursor, rules));
  let offset = cursor.offset;
  for (const key of Array.isArray(keys) ? keys : []) {
    const storage = storages.get(key);
    if (!storage) throw new Malformed("it lists a storage that no tensor uses");
    const bytes = Number(input.read(offset, 8).readBigUInt64LE()) * itemBytes(storage.type);
    checkRange(input, offset + 8, bytes);
    storage.bind(input.source(offset + 8, bytes), bytes, false);
    storages.delete(key);
    offset += 8 + bytes;
  }
  for (const key of storages.keys()) throw missing(key);
  return value as Value;
}
