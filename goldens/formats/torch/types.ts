import type { Dtype } from "../../tensor/dtype.ts";
import type { RareFloat } from "../rare-floats.ts";

export interface TorchType {
  name: string;
  dtype: Dtype;
  /** Newer types have no storage class, and are saved over untyped bytes. */
  storage?: string;
  /** Read as pairs of reals, along a last axis of 2. */
  complex?: boolean;
  rare?: RareFloat;
}

/** The first entry of each dtype is the one that is written. */
export const torchTypes: TorchType[] = [
  { name: "float64", dtype: "F64", storage: "DoubleStorage" },
  { name: "float32", dtype: "F32", storage: "FloatStorage" },
  { name: "float16", dtype: "F16", storage: "HalfStorage" },
  { name: "bfloat16", dtype: "BF16", storage: "BFloat16Storage" },
  { name: "float8_e4m3fn", dtype: "F8_E4M3" },
  { name: "float8_e5m2", dtype: "F8_E5M2" },
  { name: "int64", dtype: "I64", storage: "LongStorage" },
  { name: "int32", dtype: "I32", storage: "IntStorage" },
  { name: "int16", dtype: "I16", storage: "ShortStorage" },
  { name: "int8", dtype: "I8", storage: "CharStorage" },
  { name: "uint64", dtype: "U64" },
  { name: "uint32", dtype: "U32" },
  { name: "uint16", dtype: "U16" },
  { name: "uint8", dtype: "U8", storage: "ByteStorage" },
  { name: "bool", dtype: "BOOL", storage: "BoolStorage" },
  { name: "complex128", dtype: "F64", storage: "ComplexDoubleStorage", complex: true },
  { name: "complex64", dtype: "F32", storage: "ComplexFloatStorage", complex: true },
  { name: "float8_e4m3fnuz", dtype: "U8", rare: "F8_E4M3FNUZ" },
  { name: "float8_e5m2fnuz", dtype: "U8", rare: "F8_E5M2FNUZ" },
  { name: "float8_e8m0fnu", dtype: "U8", rare: "F8_E8M0" },
  { name: "float4_e2m1fn_x2", dtype: "U8" },
];
