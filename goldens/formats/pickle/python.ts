import { type Global, malformedPickle } from "./read.ts";

function toBytes([data = "", encoding = "latin1"]: unknown[]): Uint8Array {
  if (data instanceof Uint8Array) return data;
  if (typeof data !== "string" || (encoding !== "latin1" && encoding !== "latin-1"))
    throw malformedPickle("its bytes are not Latin-1 text");
  return Buffer.from(data, "latin1");
}

function toList([items = []]: unknown[]): unknown[] {
  if (!Array.isArray(items)) throw malformedPickle("a list is made of something else");
  return items;
}

/** Python 2 passed an OrderedDict its items; Python 3 sets them afterwards. */
function toDict(args: unknown[]): Map<unknown, unknown> {
  const dict = new Map();
  for (const pair of toList(args)) {
    const [key = null, value = null] = toList([pair]);
    dict.set(key, value);
  }
  return dict;
}

const builtins = {
  set: toList,
  frozenset: toList,
  list: toList,
  dict: toDict,
  bytes: toBytes,
  bytearray: toBytes,
  complex: (parts: unknown[]) => parts,
  // Named only as the factory of a defaultdict.
  int: undefined,
  long: undefined,
  float: undefined,
};

export const pythonGlobals: Global[] = [
  { name: "collections.OrderedDict", call: toDict },
  { name: "collections.defaultdict", call: () => new Map() },
  { name: "collections.Counter", call: ([counts]) => (counts instanceof Map ? counts : new Map()) },
  { name: "_codecs.encode", call: toBytes },
  { name: "torch.Size", call: toList },
  ...["builtins", "__builtin__"].flatMap((module) =>
    Object.entries(builtins).map(([name, call]) => ({ name: `${module}.${name}`, call })),
  ),
];
