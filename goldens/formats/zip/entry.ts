import { closeSync, createReadStream, mkdtempSync, openSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { constants, crc32, createInflateRaw, inflateRawSync } from "node:zlib";
import { GoldensError, messageOf } from "../../../harness/errors.ts";
import { printable } from "../../../harness/format.ts";
import { readInto, readRange } from "../../tensor/file.ts";
import { skipBytes, type TensorSource } from "../../tensor/tensor.ts";
import { checkRange, type Input, Malformed } from "../input.ts";
import { dataOffset, type ZipEntry } from "./directory.ts";

const largestInMemory = 2 ** 23;
/** The most that parsing inflates: more than the largest pickle that it accepts. */
const largestHead = 2 ** 25;
const wrongContent = "its size or checksum is wrong";

const damage = (entry: ZipEntry, error: unknown) =>
  `its compressed entry "${printable(entry.name)}" is damaged: ${messageOf(error)}`;

/** An entry's bytes while the file is parsed. A deflated one is inflated only as far as it is read. */
export function entryInput(input: Input, entry: ZipEntry): Input {
  const { path } = input;
  const { size, storedSize } = entry;
  const start = dataOffset(input, entry);
  let [taken, head] = [0, Buffer.alloc(0)];
  const read = (offset: number, length: number) => {
    checkRange({ size }, offset, length);
    if (!entry.deflated) return input.read(start + offset, length);
    while (head.length < offset + length) {
      if (taken === storedSize) throw new Malformed(damage(entry, wrongContent));
      taken = Math.min(storedSize, Math.max(512, 2 * taken));
      try {
        const maxOutputLength = Math.min(size, largestHead);
        head = inflateRawSync(input.read(start, taken), { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength });
      } catch (error) {
        throw new Malformed(damage(entry, error));
      }
    }
    return head.subarray(offset, offset + length);
  };
  const source = (offset: number, length: number) =>
    entry.deflated ? skipBytes(entrySource(input, entry), offset) : input.source(start + offset, length);
  return { path, size, read, source };
}

/** The few entries inflated last, since a reader asks for one in several ranges. */
const recent = new Map<ZipEntry, Buffer>();

function inflateInMemory(path: string, offset: number, entry: ZipEntry): Buffer {
  let bytes = recent.get(entry);
  if (bytes) return bytes;
  bytes = inflateRawSync(readRange(path, offset, entry.storedSize), { maxOutputLength: entry.size || 1 });
  if (bytes.length !== entry.size || crc32(bytes) !== entry.crc) throw new Error(wrongContent);
  if (recent.set(entry, bytes).size > 4) recent.delete(recent.keys().next().value!);
  return bytes;
}

const spills = new FinalizationRegistry(closeSync);

/** Deflate cannot be read by offset, so a large entry goes to a file with no name, which ends with its descriptor. */
async function inflateToDisk(path: string, start: number, entry: ZipEntry): Promise<number> {
  const folder = mkdtempSync(join(tmpdir(), "goldens-"));
  const descriptor = openSync(join(folder, "entry"), "w+");
  rmSync(folder, { recursive: true });
  spills.register(entry, descriptor);
  let [size, crc] = [0, 0];
  const stored = createReadStream(path, { start, end: start + entry.storedSize - 1, highWaterMark: 2 ** 20 });
  await pipeline(stored, createInflateRaw({ chunkSize: 2 ** 20 }), async (chunks: AsyncIterable<Buffer>) => {
    for await (const chunk of chunks) {
      size += chunk.length;
      if (size > entry.size) throw new Error(wrongContent);
      crc = crc32(chunk, crc);
      writeFileSync(descriptor, chunk);
    }
  });
  if (size !== entry.size || crc !== entry.crc) throw new Error(wrongContent);
  return descriptor;
}

/** An entry's bytes for later. A stored entry is simply a place in the file. */
export function entrySource(input: Input, entry: ZipEntry): TensorSource {
  const { path } = input;
  const offset = dataOffset(input, entry);
  if (!entry.deflated) return input.source(offset, entry.size);
  let spill: Promise<number> | undefined;
  return async (start, end, room) => {
    try {
      if (Math.max(entry.size, entry.storedSize) <= largestInMemory)
        return inflateInMemory(path, offset, entry).subarray(start, end);
      spill ??= inflateToDisk(path, offset, entry);
      const bytes = room ?? Buffer.allocUnsafeSlow(end - start);
      readInto(await spill, bytes, start);
      return bytes;
    } catch (error) {
      throw new GoldensError(`cannot read ${path}: cannot inflate "${printable(entry.name)}": ${messageOf(error)}`);
    }
  };
}
