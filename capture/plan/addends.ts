import { elementCount, type Tensor, tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import { readNative } from "../../goldens/tensor/values.ts";

/** Two of bfloat16's steps. The spare bit is for the embedding, which is in the stream but in no bank. */
const gridStep = 2 ** -6;
/** Anything smaller has no exponent to read a step from. */
const smallestNormal = 2 ** -126;

/**
 * Makes a function that takes each block's output bank in turn, and returns the rows that the model adds to its
 * residual stream instead. All output banks have the same fill, so each of their values has a running sum of its own.
 *
 * Real outputs would round that sum at every block. Where they then cancel it, the rounding of its peak is most of what
 * is left. So each value is changed in two ways, which are part of the stored format:
 *
 * - Its sign is turned if it would take the sum below half of its peak.
 * - It is rounded to a grid on which bfloat16 adds exactly. The sum then loses a bit only when it doubles.
 */
export function steadyAddends(): (outputs: Tensor) => Promise<Tensor> {
  let [sums, peaks] = [new Float64Array(), new Float64Array()];
  return async (outputs) => {
    const count = elementCount(outputs.shape);
    if (count !== sums.length) [sums, peaks] = [new Float64Array(count), new Float64Array(count)];
    const addends = steady(await readNative(outputs), sums, peaks);
    return tensorFromBytes("BF16", outputs.shape, new Uint8Array(addends.buffer));
  };
}

/** Returns bfloat16 codes, and moves the sums and their peaks on. */
function steady(outputs: ArrayLike<number>, sums: Float64Array, peaks: Float64Array): Uint16Array {
  const codes = new Uint16Array(outputs.length);
  for (let at = 0; at < codes.length; at++) {
    const output = outputs[at]!;
    if (!Number.isFinite(output)) {
      codes[at] = bfloatCode(output);
      continue;
    }
    const sum = sums[at]!;
    const peak = peaks[at]!;
    const value = Math.abs(sum + output) < peak / 2 && sum * output < 0 ? -output : output;
    const step = gridStep * powerOfTwoIn(Math.max(peak, Math.abs(sum + value), smallestNormal));
    // Away from zero, so that a block far smaller than the stream still gives a norm behind it something to show.
    const addend = Math.sign(value) * Math.ceil(Math.abs(value) / step) * step;
    codes[at] = bfloatCode(addend);
    sums[at] = sum + addend;
    peaks[at] = Math.max(peak, Math.abs(sum + addend));
  }
  return codes;
}

const float = new Float32Array(1);
const bits = new Uint32Array(float.buffer);

/** From the exponent's bits, since `Math.log2` may round differently on another machine. */
function powerOfTwoIn(value: number): number {
  float[0] = value;
  bits[0]! &= 0x7f800000;
  return float[0];
}

function bfloatCode(value: number): number {
  float[0] = value;
  return bits[0]! >>> 16;
}
