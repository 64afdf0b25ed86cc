import { GoldensError } from "../../../harness/errors.ts";
import { instantiate } from "../../../harness/wasm.ts";

interface Exports {
  memory: { buffer: ArrayBuffer };
  allocate(bytes: number): number;
  scan(start: number): number;
  ended(): number;
  failedAt: { value: number };
  events: { value: number };
  sawEvents: { value: number };
}

interface ScanListener {
  /** Gets a top-level field other than `traceEvents`, as JSON text. */
  onField(key: string, json: () => string): void;
  /** Gets complete events, laid out as `assembly/event.ts` says. Both views are reused. */
  onRows(doubles: Float64Array, words: Uint32Array, count: number): void;
}

export const largestItemBytes = 64 * 2 ** 20;
export const rowBytes = 40;
const pieceBytes = 2 ** 20;
const padding = 32;
const expected = "Give a PyTorch profiler trace: UTF-8 JSON, plain or gzipped.";
const rewrite = "The profiler can take minutes to write a trace: let it finish, then copy the file again.";
export const cutShort = `is cut short: it ends before its JSON does. ${rewrite}`;

/** Feeds a trace's bytes, in pieces of any size, through the WebAssembly scanner. */
export class Scanner {
  private readonly path: string;
  private readonly wasm: Exports;
  private readonly window: number;
  private readonly textSpans: number[] = [];
  /** The bytes in the window, those of them that the last scan left, and those that came before the window. */
  private filled = 0;
  private left = 0;
  private passed = 0;

  constructor(path: string, { onField, onRows }: ScanListener) {
    this.path = path;
    this.wasm = instantiate<Exports>("dist/trace.wasm", {
      intern: { onText: (address: number, length: number) => this.textSpans.push(address >>> 0, length) },
      scan: {
        onField: (key: number, keyEnd: number, value: number, valueEnd: number) =>
          onField(this.decode(key + 1, keyEnd - 1), () => this.decode(value, valueEnd)),
        onRows: (address: number, count: number) => {
          const { buffer } = this.wasm.memory;
          onRows(new Float64Array(buffer, address), new Uint32Array(buffer, address), count);
        },
      },
    });
    this.window = this.wasm.allocate(largestItemBytes + pieceBytes + padding);
  }

  get events(): number {
    return this.wasm.events.value;
  }

  /** A name, category, process or thread by its number. Most names are never asked for, so none is decoded sooner. */
  text = (id: number): string => {
    const start = this.textSpans[id * 2]!;
    const escaped = this.decode(start, start + this.textSpans[id * 2 + 1]!);
    return escaped.replace(/\\(u[\da-f]{4}|["\\/bfnrt])/g, (sequence) => JSON.parse(`"${sequence}"`));
  };

  write(bytes: Uint8Array): void {
    for (let offset = 0; offset < bytes.length; offset += pieceBytes) {
      const piece = bytes.subarray(offset, offset + pieceBytes);
      new Uint8Array(this.wasm.memory.buffer).set(piece, this.window + this.filled);
      this.filled += piece.length;
      // An unfinished item is scanned again from its start; waiting for twice the bytes keeps that linear.
      if (this.filled >= Math.min(Math.max(2 * this.left, 3), largestItemBytes)) this.scan();
    }
  }

  end(): void {
    this.scan();
    if (!this.wasm.ended()) this.refuse(this.passed === 0 ? `is empty. ${rewrite}` : cutShort);
    if (!this.wasm.sawEvents.value) this.refuse(`has no "traceEvents" list. ${expected}`);
  }

  private refuse(reason: string): never {
    throw new GoldensError(`${this.path} ${reason}`);
  }

  private scan(): void {
    const end = this.window + this.filled;
    new Uint8Array(this.wasm.memory.buffer).fill(0, end, end + padding);
    const hasByteOrderMark = this.passed === 0 && this.decode(this.window, this.window + 3) === "\ufeff";
    const stop = this.wasm.scan(this.window + (hasByteOrderMark ? 3 : 0));
    const offset = this.passed + this.wasm.failedAt.value - this.window;
    if (this.wasm.failedAt.value < end)
      this.refuse(`is not a trace, or is damaged: unexpected text at byte ${offset} of its JSON. ${expected}`);
    new Uint8Array(this.wasm.memory.buffer).copyWithin(this.window, stop, end);
    this.passed += stop - this.window;
    this.filled = this.left = end - stop;
    if (this.left >= largestItemBytes)
      this.refuse(
        `has an event or field of over ${largestItemBytes / 2 ** 20} MiB, at byte ${this.passed}. ${expected}`,
      );
  }

  private decode(start: number, end: number): string {
    return Buffer.from(this.wasm.memory.buffer, start, end - start).toString();
  }
}
