// Made-up rows, cut from pools so that half a gigabyte takes seconds.
import { elementCount, type Tensor, tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import { normals } from "../../test/support/logits.ts";

export function toBfloat(values: ArrayLike<number>, shape: number[]): Tensor {
  const words = new Uint32Array(Float32Array.from(values).buffer);
  return tensorFromBytes(
    "BF16",
    shape,
    new Uint8Array(Uint16Array.from(words, (word) => (word + 0x8000) >>> 16).buffer),
  );
}

function halfBits(value: number): number {
  const [word = 0] = new Uint32Array(Float32Array.of(value).buffer);
  return ((word >>> 16) & 0x8000) | Math.max(0, (((word & 0x7fffffff) + 0x1000) >>> 13) - (112 << 10));
}

/** Pools with different `noise` hold the same rows, apart from that relative error. `spread` makes it log-normal by row. */
export function makePools(noise: number, spread = 0) {
  const [model, error, luck] = [normals(1), normals(2), normals(3)];
  const ofRow = Float32Array.from({ length: 100_000 }, () => noise * Math.exp(spread * luck()));
  const values = toBfloat(
    Float32Array.from({ length: 4e6 }, () => model() + noise * error()),
    [4e6],
  );
  // Copies are 128 rows of 32 apart, and differ by the dither.
  const shared = Float32Array.from({ length: 128 * 32 }, normals(4));
  const valueAt = (at: number, width: number) =>
    width === 32 ? shared[at % shared.length]! + 0.12 * model() : model();
  const sketches = (width: number) =>
    Uint16Array.from({ length: Math.min(100_000 * width, 800_000) }, (_, at) =>
      halfBits(
        at % width === 0 ? 1 + (noise * error()) / 78 : valueAt(at, width) + ofRow[Math.floor(at / width)]! * error(),
      ),
    );
  const byWidth = new Map([8, 4, 32].map((width) => [width, new Uint8Array(sketches(width).buffer)]));
  const read = values.source as (start: number, end: number) => Promise<Uint8Array>;
  return {
    rows(shape: number[], seed: number): Tensor {
      const skip = 2 * ((seed * 104_729) % (4e6 - elementCount(shape)));
      return { dtype: "BF16", shape, source: (start, end) => read(skip + start, skip + end) };
    },
    sketches: (rows: number, width: number, seed: number) =>
      tensorFromBytes("F16", [rows, width], byWidth.get(width)!.subarray(2 * width * seed * 31)),
  };
}

/** As many different positions as a row may pick, padded with -1. With `swaps`, one in 128 is its neighbour. */
export function selectionAt(position: number, topk: number, swaps = false): number[] {
  const stride = Math.max(1, (position + 1) / topk);
  const shift = (at: number) => Number(swaps && stride >= 2 && at % 128 === 0);
  return Array.from({ length: topk }, (_, at) => (at > position ? -1 : Math.floor(at * stride) + shift(at)));
}
