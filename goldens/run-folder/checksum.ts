import { createHash } from "node:crypto";
import { open } from "node:fs/promises";

export async function sha256(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

/** A file's bytes. Each chunk lasts only until the next is asked for: fresh memory would take half as long again to hash. */
export async function* lendChunks(path: string): AsyncGenerator<Uint8Array> {
  const [file, buffer] = [await open(path), Buffer.allocUnsafeSlow(2 ** 20)];
  try {
    for (let read = await file.read(buffer); read.bytesRead > 0; read = await file.read(buffer))
      yield buffer.subarray(0, read.bytesRead);
  } finally {
    await file.close();
  }
}
