import { createReadStream } from "node:fs";
import { readFile } from "node:fs/promises";
import { cannotRead, GoldensError, hasCode } from "./errors.ts";

/** Reads a file that a user saved, as UTF-8. */
export async function readText(path: string): Promise<string> {
  const bytes = await readFile(path).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  return decodeText(bytes, path);
}

const decoder = new TextDecoder("utf-8", { fatal: true });

export function decodeText(bytes: Uint8Array, path: string): string {
  try {
    return decoder.decode(bytes);
  } catch {
    throw notUtf8(path);
  }
}

/** Reads a file that a user typed, with the same line ends whichever system saved it. */
export async function readTypedText(path: string): Promise<string> {
  let text = "";
  for await (const piece of typedPieces(path)) text += piece;
  return text;
}

/** The same piece by piece, for a reader that may stop early. */
export async function* typedPieces(path: string): AsyncGenerator<string> {
  const pieces = new TextDecoder("utf-8", { fatal: true });
  let afterReturn = false;
  try {
    for await (const bytes of createReadStream(path)) {
      const piece = pieces.decode(bytes, { stream: true });
      // UTF-16 with no byte-order mark passes for UTF-8.
      if (piece.includes("\0")) throw notUtf8(path);
      yield piece
        .slice(afterReturn && piece.startsWith("\n") ? 1 : 0)
        .split(/\r\n?/)
        .join("\n");
      afterReturn = piece.endsWith("\r");
    }
    pieces.decode();
  } catch (error) {
    throw hasCode(error, "ERR_ENCODING_INVALID_ENCODED_DATA") ? notUtf8(path) : cannotRead(path, error);
  }
}

function notUtf8(path: string): GoldensError {
  return new GoldensError(`${path} is not UTF-8 text. Save it as UTF-8.`);
}
