import { printable } from "../../../harness/format.ts";
import { type Dtype, dtypeBytes } from "../../tensor/dtype.ts";
import { elementCount, type TensorSource } from "../../tensor/tensor.ts";
import { rowMajorStrides, tensorFromView } from "../../tensor/view/view.ts";
import { checkShape, Malformed } from "../input.ts";
import type { Value } from "../value.ts";

export const numpyCodes: Partial<Record<Dtype, string>> = {
  F64: "f8",
  F32: "f4",
  F16: "f2",
  I64: "i8",
  I32: "i4",
  I16: "i2",
  I8: "i1",
  U64: "u8",
  U32: "u4",
  U16: "u2",
  U8: "u1",
  BOOL: "b1",
};

/** Each code's dtype, and the axis that it adds to an array. */
const items = new Map<string, [Dtype, ...number[]]>([
  ...Object.entries(numpyCodes).map(([dtype, code]): [string, [Dtype]] => [code, [dtype as Dtype]]),
  ["c8", ["F32", 2]],
  ["c16", ["F64", 2]],
  ["M8", ["I64"]],
  ["m8", ["I64"]],
  // What numpy.save writes for the bfloat16 and float8_e5m2 of ml_dtypes, which JAX uses.
  ["V2", ["BF16"]],
  ["f1", ["F8_E5M2"]],
]);

/** One item of an array: a number, a short vector, or a record of named items. */
export type Item = { bytes: number } & (
  | { dtype: Dtype; shape: number[]; bigEndian: boolean }
  | { fields: { name: string; offset: number; shape: number[]; item: Item }[] }
);

export function parseShape(shape: unknown): number[] {
  if (!Array.isArray(shape) || shape.some((size) => typeof size !== "number"))
    throw new Malformed("a tensor's shape is not a tuple of integers");
  checkShape("U8", shape);
  return shape;
}

function parseRecord(descr: unknown[], depth: number): Item {
  let bytes = 0;
  const fields = descr.map((field) => {
    if (!Array.isArray(field) || typeof field[0] !== "string" || depth > 8)
      throw new Malformed("its structured dtype is malformed");
    const [item, shape, offset] = [parseDescr(field[1], depth + 1), parseShape(field[2] ?? []), bytes];
    bytes += item.bytes * elementCount(shape);
    return { name: field[0], offset, shape, item };
  });
  return { bytes, fields: fields.filter(({ name }) => name !== "") };
}

export function parseDescr(descr: unknown, depth = 0): Item {
  if (Array.isArray(descr)) return parseRecord(descr, depth);
  const text = typeof descr === "string" ? descr.slice(0, 40) : "?";
  const [, order, kind = "", size = ""] = /^([<>|=]?)([a-zA-Z])(\d{0,9})(?:\[\w+\])?$/.exec(text) ?? [];
  if (kind === "O")
    throw new Malformed("it holds an array of Python objects, which only running a pickle can load. Save numbers");
  const characters = ({ U: "U32", S: "U8", V: "U8" } as const)[kind];
  const [dtype, ...shape] = items.get(kind + size) ?? [characters, Number(size)];
  if (!dtype) throw new Malformed(`it has the unsupported numpy dtype ${printable(text)}`);
  return { bytes: dtypeBytes[dtype] * elementCount(shape), dtype, shape, bigEndian: order === ">" };
}

interface Place {
  shape: number[];
  strides: number[];
  offset: number;
}

function withAxes({ shape, strides, offset }: Place, axes: number[], itemBytes: number, skip = 0): Place {
  return {
    shape: [...shape, ...axes],
    strides: [...strides, ...rowMajorStrides(axes, itemBytes)],
    offset: offset + skip,
  };
}

function viewItems(source: TensorSource, item: Item, place: Place): Value {
  if ("fields" in item)
    return new Map(
      item.fields.map(({ name, offset, shape, item }) => [
        name,
        viewItems(source, item, withAxes(place, shape, item.bytes, offset)),
      ]),
    );
  const { dtype, bigEndian } = item;
  const view = { dtype, bigEndian, ...withAxes(place, item.shape, dtypeBytes[dtype]) };
  checkShape(dtype, view.shape);
  return tensorFromView(source, view);
}

export interface ArrayLayout {
  item: Item;
  shape: number[];
  fortran: boolean;
}

/** A tensor, or for a structured array a tensor for each field. The source has `bytes` bytes. */
export function viewArray({ item, shape, fortran }: ArrayLayout, source: TensorSource, bytes: number) {
  const needed = item.bytes * elementCount(shape);
  if (!(needed <= bytes))
    throw new Malformed(`it is cut short: shape [${shape.join(", ")}] needs ${needed} bytes, and has ${bytes}`);
  const strides = fortran
    ? rowMajorStrides(shape.toReversed(), item.bytes).reverse()
    : rowMajorStrides(shape, item.bytes);
  return viewItems(source, item, { shape, strides, offset: 0 });
}
