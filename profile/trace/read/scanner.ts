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

export interface ScanListener {
  /** Gets a top-level field other than `traceEvents`, as JSON text. */
  onField(key: string, json: () => string): void;
  /** Gets complete events, laid out as `assembly/event.ts` says. Both views are reused. */
  onRows(doubles: Float64Array, words: Uint32Array, count: number): void;
}

export type ScanProblem = { kind: "cut" | "empty" | "no events" } | { kind: "syntax" | "too long"; offset: number };

export const largestItemBytes = 64 * 2 ** 20;
export const rowBytes = 40;
const pieceBytes = 2 ** 20;
const padding = 32;

/** Feeds a trace's bytes, in pieces of any size, through the WebAssembly scanner. */
export class Scanner {
  private readonly wasm: Exports;
  private readonly window: number;
  private readonly textSpans: number[] = [];
  /** The bytes in the window, those of them that the last scan left, and those that came before the window. */
  private filled = 0;
  private left = 0;
  private passed = 0;

  constructor({ onField, onRows }: ScanListener) {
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

  write(bytes: Uint8Array): ScanProblem | undefined {
    for (let offset = 0; offset < bytes.length; offset += pieceBytes) {
      const piece = bytes.subarray(offset, offset + pieceBytes);
      new Uint8Array(this.wasm.memory.buffer).set(piece, this.window + this.filled);
      this.filled += piece.length;
      // An unfinished item is scanned again from its start; waiting for twice the bytes keeps that linear.
      if (this.filled < Math.min(Math.max(2 * this.left, 3), largestItemBytes)) continue;
      const problem = this.scan();
      if (problem) return problem;
    }
  }

  end(): ScanProblem | undefined {
    const problem = this.scan();
    if (problem) return problem;
    if (!this.wasm.ended()) return { kind: this.passed === 0 ? "empty" : "cut" };
    return this.wasm.sawEvents.value ? undefined : { kind: "no events" };
  }

  private scan(): ScanProblem | undefined {
    const end = this.window + this.filled;
    new Uint8Array(this.wasm.memory.buffer).fill(0, end, end + padding);
    const hasByteOrderMark = this.passed === 0 && this.decode(this.window, this.window + 3) === "\ufeff";
    const stop = this.wasm.scan(this.window + (hasByteOrderMark ? 3 : 0));
    const { value: failedAt } = this.wasm.failedAt;
    if (failedAt < end) return { kind: "syntax", offset: this.passed + failedAt - this.window };
    new Uint8Array(this.wasm.memory.buffer).copyWithin(this.window, stop, end);
    this.passed += stop - this.window;
    this.filled = this.left = end - stop;
    return this.left >= largestItemBytes ? { kind: "too long", offset: this.passed } : undefined;
  }

  private decode(start: number, end: number): string {
    return Buffer.from(this.wasm.memory.buffer, start, end - start).toString();
  }
}
