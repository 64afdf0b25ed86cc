import { decodeValues } from "../../tensor/decode.ts";
import { bytesSource } from "../../tensor/tensor.ts";
import { parseDescr, parseShape, viewArray } from "../numpy/descr.ts";
import { exactly } from "../value.ts";
import { type Global, malformedPickle } from "./read.ts";

class NumpyDtype {
  order = "";
  readonly code: string;
  constructor(code: unknown) {
    if (typeof code !== "string") throw malformedPickle("a numpy dtype has no code");
    this.code = code.slice(0, 40);
  }
}

/** An array between its creation and its state. The memo already holds it, so it becomes the tensor in place. */
class EmptyArray {}

function itemOf(dtype: unknown) {
  if (!(dtype instanceof NumpyDtype)) throw malformedPickle("a numpy value has no dtype");
  return parseDescr(dtype.order + dtype.code);
}

function makeArray(data: unknown, dtype: unknown, shape: unknown, fortran: boolean) {
  const layout = { item: itemOf(dtype), shape: [...parseShape(shape)], fortran };
  if (!(data instanceof Uint8Array)) throw malformedPickle("a numpy array has no data");
  return viewArray(layout, bytesSource(data), data.length);
}

function makeScalar([dtype, data]: unknown[]) {
  const item = itemOf(dtype);
  if (!(data instanceof Uint8Array) || data.length !== item.bytes || !("dtype" in item))
    throw malformedPickle("a numpy scalar has the wrong size");
  if (item.shape.length > 0) return makeArray(data, dtype, [], false);
  const bytes = item.bigEndian ? data.toReversed() : data;
  if (item.dtype === "I64") return exactly(Buffer.from(bytes).readBigInt64LE());
  if (item.dtype === "U64") return exactly(Buffer.from(bytes).readBigUInt64LE());
  const [value] = decodeValues(item.dtype, bytes);
  return item.dtype === "BOOL" ? value !== 0 : value;
}

export const numpyGlobals: Global[] = [
  { name: "numpy.ndarray" },
  { name: "numpy.dtype", call: ([code]) => new NumpyDtype(code) },
  ...["numpy.core", "numpy._core"].flatMap((core): Global[] => [
    { name: `${core}.multiarray._reconstruct`, call: () => new EmptyArray() },
    { name: `${core}.multiarray.scalar`, call: makeScalar },
    {
      name: `${core}.numeric._frombuffer`,
      call: ([data, dtype, shape, order]) => {
        if (order !== "C" && order !== "F") throw malformedPickle("a numpy array is in neither C nor Fortran order");
        return makeArray(data, dtype, shape, order === "F");
      },
    },
  ]),
];

/** Only numpy's objects have state that matters: that of a dict, such as a state dict's `_metadata`, is attributes. */
export function buildObject(object: unknown, state: unknown): void {
  if (object instanceof Map) return;
  if (!Array.isArray(state)) throw malformedPickle("an object's state is not a tuple");
  if (object instanceof NumpyDtype) object.order = state[1] === ">" ? ">" : "<";
  else if (object instanceof EmptyArray) Object.assign(object, makeArray(state[4], state[2], state[1], !!state[3]));
  else throw malformedPickle("it gives state to something that has none");
}
