import { fstatSync, readSync } from "node:fs";
import { GoldensError } from "../../../harness/errors.ts";
import { byteSize } from "../../../harness/format.ts";
import { readExactly, withDescriptor } from "../../tensor/file.ts";
import type { Lifted } from "./lifted.ts";
import { Scanner } from "./scanner.ts";

/** A run in memory takes about a third of its files' size. */
const mostBytes = 8e9;
const edgeBytes = 256;

export function scanFiles(paths: string[], expectedBytes = Infinity): Lifted {
  const scanner = new Scanner(expectedBytes);
  const outlines = paths.map((path) =>
    withDescriptor(path, (descriptor) => {
      checkWhole(path, descriptor);
      return scanner.outline(path, (bytes) => readSync(descriptor, bytes));
    }),
  );
  return { outlines, batches: scanner.batches() };
}

/** Refuses an oversized file, and most files that are cut short, without reading them. */
function checkWhole(path: string, descriptor: number): void {
  const { size } = fstatSync(descriptor);
  if (size > mostBytes)
    throw new GoldensError(
      `${path} takes ${byteSize(size)}, over the limit of ${byteSize(mostBytes)}. Compare it in parts.`,
    );
  const end = size > edgeBytes ? readExactly(descriptor, size - edgeBytes, edgeBytes).toString() : "";
  // A zero byte means UTF-16, which has its own message.
  if (/[^\]}\s]/.test(end.trimEnd().slice(-1)) && !end.includes("\0"))
    throw new GoldensError(`${path} is cut short, or is not JSON: it does not end with } or ].`);
}
