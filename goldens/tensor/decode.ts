import { type Dtype, dtypeBytes } from "./dtype.ts";

/** The value of every code of a small float format. One with no infinity keeps only its last code for NaN. */
function floatTable(exponentBits: number, mantissaBits: number, hasInfinity: boolean): Float64Array {
  const [steps, exponents] = [2 ** mantissaBits, 2 ** exponentBits];
  const table = new Float64Array(2 * exponents * steps);
  const positives = table.length / 2;
  for (let exponent = 0; exponent < exponents; exponent++) {
    const unit = 2 ** (Math.max(exponent, 1) - (exponents / 2 - 1) - mantissaBits);
    for (let step = 0; step < steps; step++) table[exponent * steps + step] = (exponent ? steps + step : step) * unit;
  }
  table.fill(Number.NaN, positives - (hasInfinity ? steps : 1), positives);
  if (hasInfinity) table[positives - steps] = Number.POSITIVE_INFINITY;
  for (let code = 0; code < positives; code++) table[positives + code] = -table[code]!;
  return table;
}

function byTable(Codes: new (...view: View) => Uint8Array | Uint16Array, ...format: Parameters<typeof floatTable>) {
  let table: Float64Array | undefined;
  return (...view: View) => {
    table ??= floatTable(...format);
    return lookUp(table, new Codes(...view));
  };
}

function lookUp(table: Float64Array, codes: Uint8Array | Uint16Array): Float32Array {
  const values = new Float32Array(codes.length);
  for (let index = 0; index < codes.length; index++) values[index] = table[codes[index]!]!;
  return values;
}

function fromBfloat(...view: View): Float32Array {
  const codes = new Uint16Array(...view);
  const words = new Int32Array(codes.length);
  for (let index = 0; index < codes.length; index++) words[index] = codes[index]! << 16;
  return new Float32Array(words.buffer);
}

/** Joins the halves as doubles, which is many times faster than going through BigInt. */
function fromLongs(Halves: new (...view: View) => Int32Array | Uint32Array) {
  return (...[buffer, offset, count]: View) => {
    const halves = new Halves(buffer, offset, 2 * count);
    const values = new Float64Array(count);
    for (let index = 0; index < count; index++)
      values[index] = halves[2 * index + 1]! * 2 ** 32 + (halves[2 * index]! >>> 0);
    return values;
  };
}

type View = [buffer: ArrayBufferLike, offset: number, count: number];

const decoders: Record<Dtype, (...view: View) => ArrayLike<number>> = {
  F64: (...view) => new Float64Array(...view).slice(),
  F32: (...view) => new Float32Array(...view),
  F16: byTable(Uint16Array, 5, 10, true),
  BF16: fromBfloat,
  F8_E4M3: byTable(Uint8Array, 4, 3, false),
  F8_E5M2: byTable(Uint8Array, 5, 2, true),
  I64: fromLongs(Int32Array),
  I32: (...view) => new Int32Array(...view),
  I16: (...view) => new Int16Array(...view),
  I8: (...view) => new Int8Array(...view),
  U64: fromLongs(Uint32Array),
  U32: (...view) => new Uint32Array(...view),
  U16: (...view) => new Uint16Array(...view),
  U8: (...view) => new Uint8Array(...view),
  BOOL: (...view) => new Uint8Array(...view),
};

/** Little-endian values, at any alignment. `F8_E4M3` is torch's `float8_e4m3fn`. */
export function decodeValues(dtype: Dtype, bytes: Uint8Array): Float64Array {
  const values = decodeNative(dtype, bytes);
  return values instanceof Float64Array ? values : new Float64Array(values);
}

/** The same in whichever array holds them most cheaply, which may be a view of `bytes`. */
export function decodeNative(dtype: Dtype, bytes: Uint8Array): ArrayLike<number> {
  const size = dtypeBytes[dtype];
  const aligned = bytes.byteOffset % size === 0 ? bytes : new Uint8Array(bytes);
  return decoders[dtype](aligned.buffer, aligned.byteOffset, Math.floor(aligned.length / size));
}
