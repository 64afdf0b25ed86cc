import type { Tensor } from "../tensor/tensor.ts";
import { Malformed } from "./input.ts";

/** What a file holds. Dicts are maps, which keep integer keys and their order; lists, tuples and sets are arrays. */
export type Value = null | boolean | number | bigint | string | Uint8Array | Tensor | Value[] | Map<Value, Value>;

/** An integer is a bigint only where a number would round it, as it would a hash. */
export const exactly = (value: bigint) => (Number.isSafeInteger(Number(value)) ? Number(value) : value);

export function isTensor(value: unknown): value is Tensor {
  return typeof value === "object" && value !== null && "source" in value;
}

export interface Leaves {
  tensors: Map<string, Tensor>;
  /** Every other leaf. A list of plain values is one leaf. */
  values: Map<string, Value>;
}

/** The name of a value that is the whole of its file. */
export const bareName = "tensor";

const deepest = 64;
/** A pickle can hold one list many times over, so the walk is limited, and not only the file. */
const mostLeaves = 250_000;
const mostSteps = 20e6;

/** Paths such as `{"a.b"}` and `{a: {b}}` meet in one name, and neither value may be lost. */
export function unusedName(taken: Map<string, unknown>, name: string): string {
  return taken.has(name) ? unusedName(taken, `${name}#${taken.size}`) : name;
}

const isNested = (value: Value) => value instanceof Map || Array.isArray(value) || isTensor(value);

function keyText(key: Value): string {
  if (Array.isArray(key))
    return key
      .slice(0, 8)
      .map((part) => (isNested(part) ? "?" : keyText(part)))
      .join(",");
  if (key instanceof Uint8Array) return Buffer.from(key.subarray(0, 256)).toString();
  return isNested(key) ? "?" : String(key);
}

/** Names each leaf by its path of keys and indices, joined by dots. */
export function flatten(root: Value): Leaves {
  const leaves: Leaves = { tensors: new Map(), values: new Map() };
  let [visits, steps] = [0, 0];
  const visit = (value: Value, name: string, depth: number) => {
    steps += name.length + (Array.isArray(value) ? value.length : 0);
    if (depth > deepest) throw new Malformed(`it nests deeper than the limit of ${deepest} levels`);
    if (++visits > mostLeaves || steps > mostSteps)
      throw new Malformed("it holds more than the limit of 250,000 named values");
    if (isTensor(value)) leaves.tensors.set(unusedName(leaves.tensors, name || bareName), value);
    else if (value instanceof Map || (Array.isArray(value) && value.some(isNested)))
      value.forEach((item, key) => void visit(item, depth ? `${name}.${keyText(key)}` : keyText(key), depth + 1));
    else leaves.values.set(unusedName(leaves.values, name || bareName), value);
  };
  visit(root, "", 0);
  return leaves;
}
