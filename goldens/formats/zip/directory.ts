import { printable } from "../../../harness/format.ts";
import { checkLimit, checkRange, type Input, Malformed } from "../input.ts";

export interface ZipEntry {
  name: string;
  deflated: boolean;
  crc: number;
  size: number;
  storedSize: number;
  headerOffset: number;
}

export const signatures = {
  local: 0x04034b50,
  central: 0x02014b50,
  end: 0x06054b50,
  end64: 0x06064b50,
  locator64: 0x07064b50,
};

/** A 32-bit field with this value is given in 64 bits elsewhere. */
export const overflow = 0xffffffff;

const mostEntries = 50_000;
const largestDirectory = 32e6;
/** Deflate reaches 1,000 to 1 on zeros. Real tensors stay far below 200 to 1 unless they are small. */
const inflationLimit = (fileSize: number) => Math.max(256e6, 200 * fileSize);

const long = (bytes: Buffer, at: number) => bytes.readUInt32LE(at) + bytes.readUInt32LE(at + 4) * 2 ** 32;
const damaged = () => new Malformed("its zip directory is damaged");

function findEnd(input: Input): number {
  const last = input.size - 22;
  if (last >= 0 && input.read(last, 22).readUInt32LE() === signatures.end) return last;
  const start = Math.max(0, last - 0xffff);
  const at = last < 0 ? -1 : input.read(start, last + 4 - start).lastIndexOf("PK\x05\x06");
  if (at < 0) throw new Malformed("it is cut short: the zip directory at its end is missing");
  return start + at;
}

function findDirectory(input: Input) {
  const at = findEnd(input);
  const locator = input.read(Math.max(0, at - 20), 20);
  if (locator.readUInt32LE() !== signatures.locator64) {
    const end = input.read(at, 22);
    return { count: end.readUInt16LE(10), length: end.readUInt32LE(12), offset: end.readUInt32LE(16) };
  }
  const end = input.read(long(locator, 8), 56);
  if (end.readUInt32LE() !== signatures.end64) throw damaged();
  return { count: long(end, 32), length: long(end, 40), offset: long(end, 48) };
}

function widenFields(entry: ZipEntry, extra: Buffer): void {
  let at = 0;
  while (at + 4 <= extra.length && extra.readUInt16LE(at) !== 1) at += 4 + extra.readUInt16LE(at + 2);
  for (const field of ["size", "storedSize", "headerOffset"] as const) {
    if (entry[field] !== overflow) continue;
    if (at + 12 > extra.length) throw damaged();
    entry[field] = long(extra, at + 4);
    at += 8;
  }
}

// A general zip library spends 100 times as long on each file as its reads take, and dumps are thousands of files.
export function readDirectory(input: Input): ZipEntry[] {
  const { count, length, offset } = findDirectory(input);
  if (count > mostEntries) throw new Malformed(`it has ${count} zip entries, over the limit of 50,000`);
  checkLimit("its zip directory", length, largestDirectory);
  const bytes = input.read(offset, length);
  const fields = new DataView(bytes.buffer, bytes.byteOffset, length);
  const entries: ZipEntry[] = [];
  let [at, stored, inflated] = [0, 0, 0];
  while (entries.length < count) {
    if (at + 46 > length || fields.getUint32(at, true) !== signatures.central) throw damaged();
    const method = fields.getUint16(at + 10, true);
    const nameEnd = at + 46 + fields.getUint16(at + 28, true);
    const extraEnd = nameEnd + fields.getUint16(at + 30, true);
    const entry = {
      name: bytes.toString("utf8", at + 46, nameEnd),
      deflated: method === 8,
      crc: fields.getUint32(at + 16, true),
      storedSize: fields.getUint32(at + 20, true),
      size: fields.getUint32(at + 24, true),
      headerOffset: fields.getUint32(at + 42, true),
    };
    if (extraEnd > nameEnd) widenFields(entry, bytes.subarray(nameEnd, extraEnd));
    if (fields.getUint16(at + 8, true) & 1 || (method !== 0 && method !== 8))
      throw new Malformed(`its entry "${printable(entry.name)}" is encrypted, or compressed other than by deflate`);
    if (!entry.deflated && entry.size !== entry.storedSize) throw damaged();
    stored += entry.storedSize;
    inflated += entry.size;
    entries.push(entry);
    at = extraEnd + fields.getUint16(at + 32, true);
  }
  if (stored > input.size) throw new Malformed("its zip entries overlap, or claim more bytes than the file has");
  checkLimit("inflated, it", inflated, inflationLimit(input.size));
  return entries;
}

export function dataOffset(input: Input, entry: ZipEntry): number {
  const header = input.read(entry.headerOffset, 30);
  if (header.readUInt32LE() !== signatures.local)
    throw new Malformed(`its zip entry "${printable(entry.name)}" is not where the directory says`);
  const offset = entry.headerOffset + 30 + header.readUInt16LE(26) + header.readUInt16LE(28);
  checkRange(input, offset, entry.storedSize);
  return offset;
}
