import { fstatSync, readSync } from "node:fs";
import { GoldensError } from "../../../harness/errors.ts";
import { byteSize } from "../../../harness/format.ts";
import { decodeText } from "../../../harness/text.ts";
import { instantiate } from "../../../harness/wasm.ts";
import { readExactly, withDescriptor } from "../../tensor/file.ts";
import type { TokenKey } from "../generation.ts";
import { parsePythonJson } from "../python-json.ts";
import { toKey } from "../top-table.ts";
import { firstTicket, type Lifted } from "./lifted.ts";

type Address = "codes" | "doubles" | "singles" | "entryEnds" | "fileEnds" | "outline" | "outlineEnd";

/** The exports of `assembly/scan.ts`. */
interface Exports extends Record<Address | "count" | "lists" | "singlesSuffice", { value: number }> {
  memory: { buffer: ArrayBuffer };
  allocate(bytes: number): number;
  beginFile(firstTicket: number): void;
  scan(length: number, offset: number, finish: boolean): number;
}

/** Small enough to stay in the cache between the read and the scan. */
const pieceBytes = 2 ** 18;
/** V8 collects garbage by the memory that is reserved, used or not, so a small file gets a small window. */
const firstPieceBytes = 2 ** 12;
/** A list of a whole vocabulary fits. A longer one is left to JSON.parse. */
const mostWindowBytes = 2 ** 24;
const padding = 64;
/** Just under the longest string that Node can hold. */
const mostOutlineBytes = 500e6;
/** A run in memory takes about a third of its files' size. */
const mostFileBytes = 8e9;
const edgeBytes = 256;

function leadingBits(power: number): bigint {
  const bits = (1n << 512n) / 10n ** BigInt(-power);
  return bits >> BigInt(bits.toString(2).length - 64);
}

/** Lifts the top-k lists out of JSON files, through the WebAssembly scanner. The files' tables share their spellings. */
export class Scanner {
  readonly #spellings: TokenKey[] = [];
  readonly #wasm = instantiate<Exports>("dist/logprobs.wasm", {
    intern: { onText: (start: number, length: number) => this.#spell(start, start + length) },
    logprob: {
      leadingBits,
      parseSlowly: (start: number, end: number) => Number(this.#bytes().toString("latin1", start, end)),
    },
  });
  #window = { start: 0, size: 0 };
  #memory = Buffer.alloc(0);
  #path = "";

  liftFile(path: string): Lifted {
    return withDescriptor(path, (descriptor) => {
      checkWhole(path, descriptor);
      return this.lift(path, (bytes) => readSync(descriptor, bytes));
    });
  }

  /** `read` fills the start of `bytes`, and says how many it filled: 0 at the end. */
  lift(path: string, read: (bytes: Uint8Array) => number): Lifted {
    this.#path = path;
    this.#wasm.beginFile(firstTicket);
    const pieces: Piece[] = [];
    let [left, offset, length] = [0, 0, 0];
    for (let added = 1; added > 0; ) {
      // An unfinished list is scanned again from its start; reading as much again keeps that linear.
      const room = Math.min(Math.max(Math.min(firstPieceBytes + offset, pieceBytes), left), mostWindowBytes - left);
      const window = this.#widen(left, left + room);
      added = read(this.#bytes().subarray(window + left, window + left + room));
      const filled = left + added;
      this.#bytes().fill(0, window + filled, window + filled + padding);
      const done = this.#wasm.scan(filled, offset, added === 0 || filled === mostWindowBytes);
      pieces.push(lastPiece(this.#wasm));
      length += pieces.at(-1)!.outline.length;
      if (length > mostOutlineBytes)
        throw new GoldensError(
          `${path} holds over ${byteSize(mostOutlineBytes)} besides its top-k lists. Split it into a folder of files.`,
        );
      this.#bytes().copyWithin(window, window + done, window + filled);
      [left, offset] = [filled - done, offset + done];
    }
    const column = (name: keyof Piece) => pieces.map((piece) => piece[name]);
    const bounds = joined(Uint32Array, [[0], ...column("entryEnds")]);
    const logprobs = column("logprobs").every((part) => part instanceof Float32Array)
      ? joined(Float32Array, column("logprobs"))
      : joined(Float64Array, column("logprobs"));
    const codes = joined(Int32Array, column("codes"));
    return {
      outline: decodeText(joined(Uint8Array, column("outline")), path),
      table: { starts: bounds.subarray(0, -1), ends: bounds.subarray(1), codes, logprobs, spellings: this.#spellings },
      fileEnds: joined(Float64Array, column("fileEnds")),
    };
  }

  /** Where a window of `size` starts, with the first `kept` bytes still in it. */
  #widen(kept: number, size: number): number {
    const old = this.#window;
    if (size > old.size) {
      this.#window = { start: this.#wasm.allocate(2 * size), size: 2 * size };
      this.#bytes().copyWithin(this.#window.start, old.start, old.start + kept);
    }
    return this.#window.start;
  }

  #spell(start: number, end: number): void {
    const text = this.#bytes().toString("utf8", start, end);
    if (text.includes("\uFFFD")) decodeText(this.#bytes().subarray(start, end), this.#path);
    const isPlain = !/[^ -[\]-\uFFFF]/.test(text);
    const locate = () => `in the token "${text.slice(0, 40)}"`;
    this.#spellings.push(toKey(isPlain ? text : (parsePythonJson(`"${text}"`, this.#path, locate) as string)));
  }

  /** Memory that grows leaves its old views empty. */
  #bytes(): Buffer {
    if (this.#memory.length === 0) this.#memory = Buffer.from(this.#wasm.memory.buffer);
    return this.#memory;
  }
}

type Piece = ReturnType<typeof lastPiece>;

/** A copy of what the last scan found. */
function lastPiece({ memory: { buffer }, count, lists, ...wasm }: Exports) {
  return {
    outline: new Uint8Array(buffer).slice(wasm.outline.value, wasm.outlineEnd.value),
    codes: new Int32Array(buffer, wasm.codes.value, count.value).slice(),
    logprobs: wasm.singlesSuffice.value
      ? new Float32Array(buffer, wasm.singles.value, count.value).slice()
      : new Float64Array(buffer, wasm.doubles.value, count.value).slice(),
    entryEnds: new Uint32Array(buffer, wasm.entryEnds.value, lists.value).slice(),
    fileEnds: new Float64Array(buffer, wasm.fileEnds.value, lists.value).slice(),
  };
}

function joined<Column extends Pick<Int32Array, "set">>(
  Type: new (length: number) => Column,
  parts: ArrayLike<number>[],
) {
  const column = new Type(parts.reduce((sum, { length }) => sum + length, 0));
  let at = 0;
  for (const part of parts) {
    column.set(part, at);
    at += part.length;
  }
  return column;
}

/** Refuses an oversized file, and most files that are cut short, without reading them. */
function checkWhole(path: string, descriptor: number): void {
  const { size } = fstatSync(descriptor);
  if (size > mostFileBytes)
    throw new GoldensError(
      `${path} takes ${byteSize(size)}, over the limit of ${byteSize(mostFileBytes)}. Compare it in parts.`,
    );
  const end = size > edgeBytes ? readExactly(descriptor, size - edgeBytes, edgeBytes).toString() : "";
  // A zero byte means UTF-16, which has its own message.
  if (/[^\]}\s]/.test(end.trimEnd().slice(-1)) && !end.includes("\0"))
    throw new GoldensError(`${path} is cut short, or is not JSON: it does not end with } or ].`);
}
