import { type Input, Malformed } from "../input.ts";
import { exactly } from "../value.ts";

/** About 150 MB of objects: a number costs 1, a dict 12, and text 1 for every 16 bytes. */
const budget = 4e6;

const nothing = Buffer.alloc(0);

/** A place in a pickle, which slides a window along it and counts what the reading costs. */
export class Cursor {
  bytes: Buffer = nothing;
  private start: number;
  private at = 0;
  private spent = 0;
  private readonly input: Input;

  constructor(input: Input, start = 0) {
    this.input = input;
    this.start = start;
  }

  get offset(): number {
    return this.start + this.at;
  }

  spend(cost: number): void {
    this.spent += cost;
    if (this.spent > budget)
      throw new Malformed("its pickle is over the limit of 4 million values. Save large arrays as torch tensors");
  }

  /** Moves past `length` bytes, and returns where they begin in `bytes`. */
  take(length: number): number {
    if (this.at + length > this.bytes.length) {
      this.start += this.at;
      this.at = 0;
      const ahead = Math.min(this.input.size - this.start, 4096 + this.bytes.length, 2 ** 20);
      this.bytes = this.input.read(this.start, Math.max(length, ahead));
    }
    this.at += length;
    return this.at - length;
  }

  unsigned(length: number): number {
    const at = this.take(length);
    let value = 0;
    for (let byte = length - 1; byte >= 0; byte--) value = value * 256 + this.bytes[at + byte]!;
    return value;
  }

  /** Two's complement. */
  signed(length: number): number | bigint {
    const at = this.take(length);
    if (length <= 6) return length && this.bytes.readIntLE(at, length);
    this.spend(length);
    const digits = Buffer.from(this.bytes.subarray(at, at + length)).reverse();
    return exactly(BigInt.asIntN(8 * length, BigInt(`0x${digits.toString("hex")}`)));
  }

  double(): number {
    const at = this.take(8);
    return this.bytes.readDoubleBE(at);
  }

  text(length: number): string {
    this.spend(2 + length / 16);
    const at = this.take(length);
    return this.bytes.toString("utf8", at, at + length);
  }

  blob(length: number): Uint8Array {
    this.spend(12 + length / 16);
    const at = this.take(length);
    return new Uint8Array(this.bytes.subarray(at, at + length));
  }

  line(): string {
    if (this.bytes.indexOf(10, this.at) < 0) {
      const ahead = Math.min(256, this.input.size - this.offset);
      this.at = this.take(ahead);
    }
    const length = this.bytes.indexOf(10, this.at) - this.at;
    if (length < 0 || length > 255) throw new Malformed("its pickle has a name that is cut short or too long");
    const line = this.text(length);
    this.at++;
    return line;
  }
}
