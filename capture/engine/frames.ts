// The usual build compiles readers for the records in its input, and a sealed job's replies come from a file.
import { Packr } from "msgpackr/index-no-eval";

const packr = new Packr({
  useRecords: false,
  encodeUndefinedAsNil: true,
  int64AsType: "number",
  variableMapSize: true,
});
const greeting = "goldens probe ready\n";

export function encodeFrame(message: object): Buffer {
  const body = packr.pack(message);
  const header = Buffer.alloc(4);
  header.writeUInt32LE(body.length);
  return Buffer.concat([header, body]);
}

/** Yields `null` at the probe's greeting, and then each message. A login banner or the like before it is skipped. */
export async function* decodeFrames(stream: AsyncIterable<Buffer>): AsyncGenerator<unknown> {
  let pieces: Buffer[] = [];
  let [held, needed, greeted] = [0, 0, false];
  for await (const piece of stream) {
    pieces.push(piece);
    held += piece.length;
    if (held < needed) continue;
    let bytes = Buffer.concat(pieces);
    if (!greeted && bytes.includes(greeting)) {
      [bytes, greeted] = [bytes.subarray(bytes.indexOf(greeting) + greeting.length), true];
      yield null;
    }
    while (greeted) {
      needed = bytes.length < 4 ? 4 : 4 + bytes.readUInt32LE();
      if (bytes.length < needed) break;
      yield packr.unpack(bytes.subarray(4, needed));
      bytes = bytes.subarray(needed);
    }
    [pieces, held] = [[bytes], bytes.length];
  }
}
