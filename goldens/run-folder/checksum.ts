import { createHash } from "node:crypto";
import { open } from "node:fs/promises";

export async function sha256(chunks: AsyncIterable<Uint8Array>): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of chunks) hash.update(chunk);
  return hash.digest("hex");
}

const chunkBytes = 2 ** 20;
/** Pairs of buffers that no reader is using. Touching fresh memory takes about as long as hashing it. */
const spare: Buffer[][] = [];

/** A file's bytes. Each chunk lasts only until the next is asked for, which is read meanwhile. */
export async function* lendChunks(path: string): AsyncGenerator<Uint8Array> {
  const file = await open(path);
  const buffers = spare.pop() ?? [Buffer.allocUnsafeSlow(chunkBytes), Buffer.allocUnsafeSlow(chunkBytes)];
  const readNext = () => {
    const reading = file.read(buffers.reverse()[0]!);
    // Its failure is met when it is awaited, which may be later or never.
    reading.catch(() => {});
    return reading;
  };
  try {
    for (let reading = readNext(); ; ) {
      const { buffer, bytesRead } = await reading;
      if (bytesRead === 0) return;
      reading = readNext();
      yield buffer.subarray(0, bytesRead);
    }
  } finally {
    await file.close();
    spare.push(buffers);
  }
}
