import { printable } from "../../../harness/format.ts";
import { checkRange, type Input, Malformed } from "../input.ts";
import { Cursor } from "../pickle/cursor.ts";
import { readPickle } from "../pickle/read.ts";
import type { Value } from "../value.ts";
import type { ZipEntry } from "../zip/directory.ts";
import { entryInput, entrySource } from "../zip/entry.ts";
import { itemBytes, type Storage, torchRules } from "./rules.ts";

const missing = (key: string) => new Malformed(`its storage "${printable(key.slice(0, 40))}" is missing`);

/** The archive's one folder bears the name that the file was first saved under. */
export const isTorchPickle = ({ name }: ZipEntry) => /^[^/]*\/data\.pkl$/.test(name);

export function parseTorchZip(input: Input, entries: ZipEntry[]): Value {
  const pickle = entries.find(isTorchPickle)!;
  const folder = pickle.name.slice(0, -"data.pkl".length);
  const named = new Map(entries.map((entry) => [entry.name.slice(folder.length), entry]));
  const storages = new Map<string, Storage>();
  const value = readPickle(new Cursor(entryInput(input, pickle)), torchRules(storages));
  const bigEndian = named.get("byteorder")?.size === "big".length;
  for (const [key, storage] of storages) {
    const entry = named.get(`data/${key}`);
    if (!entry) throw missing(key);
    storage.bind(entrySource(input, entry), entry.size, bigEndian);
  }
  return value as Value;
}

const legacyMagic = 0x1950a86a20f9469cfc6cn;

/** Five pickles (a magic number, a version, the machine, the value, the storages' keys), then each storage. */
export function parseTorchLegacy(input: Input): Value {
  const storages = new Map<string, Storage>();
  const [cursor, rules] = [new Cursor(input), torchRules(storages)];
  const magic = readPickle(cursor, rules);
  if (typeof magic !== "number" || !(Math.abs(magic / Number(legacyMagic) - 1) < 1e-12))
    throw new Malformed("it is a plain pickle. Save it with torch.save");
  const [, , value, keys] = Array.from({ length: 4 }, () => readPickle(cursor, rules));
  let offset = cursor.offset;
  for (const key of Array.isArray(keys) ? keys : []) {
    const storage = storages.get(key);
    if (!storage) throw new Malformed("it lists a storage that no tensor uses");
    const bytes = Number(input.read(offset, 8).readBigUInt64LE()) * itemBytes(storage.type);
    checkRange(input, offset + 8, bytes);
    storage.bind({ path: input.path, offset: offset + 8 }, bytes, false);
    storages.delete(key);
    offset += 8 + bytes;
  }
  for (const key of storages.keys()) throw missing(key);
  return value as Value;
}
