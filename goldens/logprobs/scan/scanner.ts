import { GoldensError } from "../../../harness/errors.ts";
import { byteSize } from "../../../harness/format.ts";
import { decodeText } from "../../../harness/text.ts";
import { instantiate } from "../../../harness/wasm.ts";
import type { TokenKey } from "../generation.ts";
import { parsePythonJson } from "../python-json.ts";
import { toKey } from "../top-table.ts";
import { type Batch, firstTicket } from "./lifted.ts";

type Address = "codes" | "doubles" | "singles" | "entryEnds" | "fileEnds" | "outline" | "outlineEnd";

/** The exports of `assembly/scan.ts`. */
interface Exports extends Record<Address | "count" | "lists" | "singlesSuffice", { value: number }> {
  memory: { buffer: ArrayBuffer };
  allocate(bytes: number, firstTicket: number): number;
  scan(length: number, offset: number, finish: boolean): number;
  dropLists(): void;
}

/** Fills the start of `bytes`, and says how many it filled: 0 at the end. */
export type Read = (bytes: Uint8Array) => number;

/** Small enough to stay in the cache between the read and the scan. */
const pieceBytes = 2 ** 18;
/** A list of a whole vocabulary fits. A longer one is left to JSON.parse. */
const mostWindowBytes = 2 ** 24;
const mostBatchBytes = 2 ** 23;
const padding = 64;
/** Just under the longest string that Node can hold. */
const mostOutlineBytes = 500e6;

function leadingBits(power: number): bigint {
  const bits = (1n << 512n) / 10n ** BigInt(-power);
  return bits >> BigInt(bits.toString(2).length - 64);
}

/** Lifts the top-k lists out of JSON files, through the WebAssembly scanner. */
export class Scanner {
  readonly #spellings: TokenKey[] = [];
  readonly #batches: Batch[] = [];
  readonly #wasm: Exports;
  readonly #window: number;
  readonly #windowBytes: number;
  readonly #batchBytes: number;
  #memory = Buffer.alloc(0);
  #path = "";
  #ticket = firstTicket;
  #scannedBytes = 0;

  /** V8 collects garbage by the memory that is reserved, used or not, so small files get small buffers. */
  constructor(expectedBytes: number) {
    this.#windowBytes = Math.min(expectedBytes + 2 ** 12, mostWindowBytes);
    this.#batchBytes = Math.min(this.#windowBytes, mostBatchBytes);
    this.#wasm = instantiate<Exports>("dist/logprobs.wasm", {
      intern: { onText: (start: number, length: number) => this.#spell(start, start + length) },
      logprob: {
        leadingBits,
        parseSlowly: (start: number, end: number) => Number(this.#bytes().toString("latin1", start, end)),
      },
    });
    this.#window = this.#wasm.allocate(this.#windowBytes + this.#batchBytes, firstTicket);
  }

  /** A file's JSON with a ticket in place of each list. */
  outline(path: string, read: Read): Uint8Array {
    this.#path = path;
    const pieces: Uint8Array[] = [];
    const window = this.#window;
    let [left, offset, length] = [0, 0, 0];
    for (let added = 1; added > 0; ) {
      // An unfinished list is scanned again from its start; reading as much again keeps that linear.
      const room = Math.min(Math.max(pieceBytes, left), this.#windowBytes - left);
      added = read(this.#bytes().subarray(window + left, window + left + room));
      const filled = left + added;
      this.#bytes().fill(0, window + filled, window + filled + padding);
      const done = this.#wasm.scan(filled, offset, added === 0 || filled === this.#windowBytes);
      const piece = this.#bytes().subarray(this.#wasm.outline.value, this.#wasm.outlineEnd.value);
      if (piece.length > 0) pieces.push(Buffer.from(piece));
      length += piece.length;
      if (length > mostOutlineBytes) {
        throw new GoldensError(
          `${path} holds over ${byteSize(mostOutlineBytes)} besides its top-k lists. Split it into a folder of files.`,
        );
      }
      this.#bytes().copyWithin(window, window + done, window + filled);
      [left, offset] = [filled - done, offset + done];
      this.#scannedBytes += done;
      if (this.#scannedBytes >= this.#batchBytes) this.#closeBatch();
    }
    return pieces.length === 1 ? pieces[0]! : Buffer.concat(pieces);
  }

  /** The lists of all files so far. */
  batches(): Batch[] {
    this.#closeBatch();
    return this.#batches;
  }

  #closeBatch(): void {
    const { memory, codes, doubles, singles, singlesSuffice, count, entryEnds, fileEnds, lists } = this.#wasm;
    this.#scannedBytes = 0;
    if (lists.value === 0) return;
    const bounds = new Uint32Array(lists.value + 1);
    bounds.set(new Uint32Array(memory.buffer, entryEnds.value, lists.value), 1);
    this.#batches.push({
      ticket: this.#ticket,
      table: {
        starts: bounds.subarray(0, -1),
        ends: bounds.subarray(1),
        codes: new Int32Array(memory.buffer, codes.value, count.value).slice(),
        logprobs: singlesSuffice.value
          ? new Float32Array(memory.buffer, singles.value, count.value).slice()
          : new Float64Array(memory.buffer, doubles.value, count.value).slice(),
        spellings: this.#spellings,
      },
      fileEnds: new Float64Array(memory.buffer, fileEnds.value, lists.value).slice(),
    });
    this.#ticket += lists.value;
    this.#wasm.dropLists();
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
