import { isFloat } from "../../tensor/dtype.ts";
import { elementCount, sliceRows, type Tensor } from "../../tensor/tensor.ts";
import type { CallFile } from "../dump.ts";

/** The tensor with `rows` entries on its first axis, if its leading axes hold that many: `[1, T, H]` is `[T, H]`. */
export function asRows(tensor: Tensor, rows: number): Tensor | undefined {
  const { shape } = tensor;
  let [entries, axes] = [1, 0];
  for (let axis = 0; axis < shape.length; axis++) {
    entries *= shape[axis]!;
    if (entries === rows && (axes === 0 || axis < shape.length - 1)) axes = axis + 1;
  }
  if (axes === 0) return shape.length === 0 && rows === 1 ? { ...tensor, shape: [1] } : undefined;
  return axes === 1 ? tensor : { ...tensor, shape: [rows, ...shape.slice(axes)] };
}

/** As `asRows`, for a tensor that is known to be one of rows, and so may be a longer buffer. */
export function firstRows(tensor: Tensor, rows: number): Tensor | undefined {
  const longer = tensor.shape.length > 1 && tensor.shape[0]! > rows;
  return asRows(tensor, rows) ?? (longer ? sliceRows(tensor, 0, rows) : undefined);
}

/** The axes in front of the last that can count rows: the first, and any that only axes of 1 precede. */
function rowAxes({ shape }: Tensor): number {
  let axes = 1;
  while (axes < shape.length - 1 && shape[axes - 1] === 1) axes++;
  return axes;
}

/**
 * The number of rows in each file of a block that does not state it: the size that most of its activations share.
 * `[1, 64, 512]` is one row of 64 heads where another call has `[17, 64, 512]`, and else 64 rows in a batch of one.
 */
export function countRows(files: CallFile[], trusted: string[]): number[] {
  const votersOf = ({ tensors }: CallFile) => {
    const all = [...tensors].filter(([key]) => trusted.length === 0 || trusted.includes(key));
    const activations = all.filter(([, { dtype, shape }]) => isFloat(dtype) && shape.length > 1);
    return activations.length > 0 ? activations : all;
  };
  const voters = files.map(votersOf);
  const axesOf = new Map<string, number>();
  for (const [key, tensor] of voters.flat()) axesOf.set(key, Math.min(axesOf.get(key) ?? 99, rowAxes(tensor)));
  return voters.map((tensors) => {
    const votes = new Map<number, number>();
    for (const [key, { dtype, shape }] of tensors) {
      const oneVector = shape.length < 2 && isFloat(dtype) && elementCount(shape) > 0;
      for (const size of new Set(oneVector ? [1] : shape.slice(0, axesOf.get(key))))
        votes.set(size, (votes.get(size) ?? 0) + 1);
    }
    return [...votes].sort(([a, forA], [b, forB]) => forB - forA || b - a)[0]?.[0] ?? 0;
  });
}
