import { byteLength, elementCount, type Tensor } from "../../tensor/tensor.ts";
import { readChunks } from "../../tensor/values.ts";
import { rowMajorStrides } from "../../tensor/view/view.ts";
import { writeWhole } from "../output.ts";
import { isTensor } from "../value.ts";
import { encodeZip } from "../zip/write.ts";
import { torchTypes } from "./types.ts";

type PtValue =
  | null
  | undefined
  | boolean
  | number
  | string
  | Tensor
  | readonly PtValue[]
  | ReadonlyMap<string | number, PtValue>
  | { [key: string]: PtValue };

// Pickles are built as Latin-1 text, in protocol 2: the only one that `weights_only=True` reads.
function withNumber(opcode: string, bytes: number, write: (buffer: Buffer) => void): string {
  const buffer = Buffer.allocUnsafe(bytes);
  write(buffer);
  return opcode + buffer.toString("latin1");
}

const float = (value: number) => withNumber("G", 8, (buffer) => buffer.writeDoubleBE(value));
const integer = (value: number) =>
  value === (value | 0)
    ? withNumber("J", 4, (buffer) => buffer.writeInt32LE(value))
    : withNumber("\x8a\x08", 8, (buffer) => buffer.writeBigInt64LE(BigInt(value)));
const text = (value: string) =>
  withNumber("X", 4, (buffer) => buffer.writeUInt32LE(Buffer.byteLength(value))) +
  Buffer.from(value).toString("latin1");
const tuple = (...items: string[]) => `(${items.join("")}t`;
const global = (module: string, name: string) => `c${module}\n${name}\n`;

function pickleTensor(tensor: Tensor, key: number): string {
  const { name, storage } = torchTypes.find(({ dtype }) => dtype === tensor.dtype)!;
  const [type, size] = storage
    ? [global("torch", storage), elementCount(tensor.shape)]
    : [global("torch.storage", "UntypedStorage"), byteLength(tensor)];
  const args = [
    `${tuple(text("storage"), type, text(String(key)), text("cpu"), integer(size))}Q`,
    integer(0),
    tuple(...tensor.shape.map(integer)),
    tuple(...rowMajorStrides(tensor.shape, 1).map(integer)),
    "\x89",
    `${global("collections", "OrderedDict")})R`,
    storage ? "" : global("torch", name),
  ];
  return `${global("torch._utils", `_rebuild_tensor_v${storage ? 2 : 3}`)}${tuple(...args)}R`;
}

function pickle(value: PtValue, storages: Tensor[]): string {
  if (value === null || value === undefined) return "N";
  if (typeof value === "boolean") return value ? "\x88" : "\x89";
  if (typeof value === "number") return Number.isSafeInteger(value) ? integer(value) : float(value);
  if (typeof value === "string") return text(value);
  if (isTensor(value)) return pickleTensor(value, storages.push(value) - 1);
  const all = (items: readonly PtValue[]) => items.map((item) => pickle(item, storages)).join("");
  if (Array.isArray(value)) return `](${all(value)}e`;
  return `}(${(value instanceof Map ? [...value] : Object.entries(value)).map(all).join("")}u`;
}

export function encodePt(value: PtValue): AsyncGenerator<Uint8Array> {
  const storages: Tensor[] = [];
  const record = (name: string, content: string) => ({
    name: `archive/${name}`,
    chunks: [Buffer.from(content, "latin1")],
  });
  return encodeZip([
    record("data.pkl", `\x80\x02${pickle(value, storages)}.`),
    record("byteorder", "little"),
    ...storages.map((tensor, key) => ({ name: `archive/data/${key}`, chunks: readChunks(tensor) })),
    record("version", "3\n"),
  ]);
}

/** Writes what `torch.load(weights_only=True)` reads. Maps and objects become dicts, and whole numbers ints. */
export function writePt(path: string, value: PtValue): Promise<void> {
  return writeWhole(path, encodePt(value));
}
