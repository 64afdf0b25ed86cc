import { crc32 } from "node:zlib";
import { overflow, signatures } from "./directory.ts";

export interface ZipFile {
  name: string;
  chunks: Iterable<Uint8Array> | AsyncIterable<Uint8Array>;
}

type Field = [bytes: 2 | 4 | 8, value: number];

function pack(...fields: (Field | Buffer)[]): Buffer {
  const encode = ([bytes, value]: Field) => {
    const field = Buffer.alloc(8);
    field.writeBigUInt64LE(BigInt(value));
    return field.subarray(0, bytes);
  };
  return Buffer.concat(fields.map((field) => (Array.isArray(field) ? encode(field) : field)));
}

const zip64Version = 45;
/** The checksum follows the data, and names are UTF-8. */
const flags = 0x808;
const firstOf1980 = 0x21;
/** As torch aligns its storages, so that they can be mapped. */
const alignment = 64;

// biome-ignore format: a record's fields are easier to check side by side.
const records = {
  common: (crc: number, name: Buffer, extra: Buffer) =>
    pack([2, zip64Version], [2, flags], [2, 0], [2, 0], [2, firstOf1980], [4, crc], [4, overflow], [4, overflow], [2, name.length], [2, extra.length]),
  local(name: Buffer, offset: number) {
    const padding = (alignment - ((offset + 54 + name.length) % alignment)) % alignment;
    const extra = pack([2, 1], [2, 16], [8, 0], [8, 0], Buffer.from("FB"), [2, padding], Buffer.alloc(padding));
    return pack([4, signatures.local], records.common(0, name, extra), name, extra);
  },
  descriptor: (crc: number, size: number) => pack([4, 0x08074b50], [4, crc], [8, size], [8, size]),
  central(name: Buffer, crc: number, size: number, offset: number) {
    const extra = pack([2, 1], [2, 24], [8, size], [8, size], [8, offset]);
    return pack([4, signatures.central], [2, zip64Version], records.common(crc, name, extra), Buffer.alloc(10), [4, overflow], name, extra);
  },
  end: (count: number, length: number, offset: number) =>
    pack(
      [4, signatures.end64], [8, 44], [2, zip64Version], [2, zip64Version], [8, 0], [8, count], [8, count], [8, length], [8, offset],
      [4, signatures.locator64], [4, 0], [8, offset + length], [4, 1],
      [4, signatures.end], [4, 0], [2, Math.min(count, 0xffff)], [2, Math.min(count, 0xffff)], [4, length], [4, Math.min(offset, overflow)], [2, 0],
    ),
};

/** The bytes of a zip whose entries are stored as they are. It is always zip64, so size changes nothing. */
export async function* encodeZip(files: Iterable<ZipFile>): AsyncGenerator<Uint8Array> {
  const directory: Buffer[] = [];
  let offset = 0;
  for (const file of files) {
    const name = Buffer.from(file.name);
    const header = records.local(name, offset);
    yield header;
    let [crc, size] = [0, 0];
    for await (const chunk of file.chunks) {
      crc = crc32(chunk, crc);
      size += chunk.length;
      yield chunk;
    }
    const descriptor = records.descriptor(crc, size);
    yield descriptor;
    directory.push(records.central(name, crc, size, offset));
    offset += header.length + size + descriptor.length;
  }
  const listed = Buffer.concat(directory);
  yield Buffer.concat([listed, records.end(directory.length, listed.length, offset)]);
}
