import { readFile } from "node:fs/promises";
import { cannotRead, GoldensError } from "./errors.ts";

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
  const text = await readText(path);
  // UTF-16 with no byte-order mark passes for UTF-8.
  if (text.includes("\0")) throw notUtf8(path);
  return text.replace(/\r\n?/g, "\n");
}

function notUtf8(path: string): GoldensError {
  return new GoldensError(`${path} is not UTF-8 text. Save it as UTF-8.`);
}
