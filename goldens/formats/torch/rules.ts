import { dtypeBytes } from "../../tensor/dtype.ts";
import type { TensorSource } from "../../tensor/tensor.ts";
import { tensorFromView, type View, viewEnd } from "../../tensor/view/view.ts";
import { checkLimit, checkShape, Malformed } from "../input.ts";
import { parseShape } from "../numpy/descr.ts";
import { buildObject, numpyGlobals } from "../pickle/numpy.ts";
import { pythonGlobals } from "../pickle/python.ts";
import { callGlobal, type Global, malformedPickle, type PickleRules } from "../pickle/read.ts";
import { widenRareFloat } from "../rare-floats.ts";
import { type TorchType, torchTypes } from "./types.ts";

/** A legacy file tells where a storage lies only after the pickle, so tensors wait here until it is bound, or bound again. */
export class Storage {
  readonly type: TorchType;
  readonly waiting: { tensor: object; view: View; type: TorchType }[] = [];
  constructor(type: TorchType) {
    this.type = type;
  }

  bind(source: TensorSource, bytes: number, bigEndian: boolean): void {
    for (const { tensor, view, type } of this.waiting) {
      if (viewEnd(view) > bytes)
        throw new Malformed(`a tensor of shape [${view.shape.join(", ")}] overruns its storage`);
      // A stride of 0 lets a few bytes pose as any number of values.
      checkLimit("an expanded tensor", checkShape(view.dtype, view.shape), Math.max(256e6, 256 * bytes));
      view.bigEndian = bigEndian;
      const stored = tensorFromView(source, view);
      Object.assign(tensor, type.rare ? widenRareFloat(type.rare, stored) : stored);
    }
  }
}

export const itemBytes = ({ dtype, complex }: TorchType) => dtypeBytes[dtype] * (complex ? 2 : 1);

const typeOfGlobal = new Map<unknown, TorchType>();

function typeGlobal(name: string, type: TorchType): Global {
  const global = { name };
  typeOfGlobal.set(global, type);
  return global;
}

const isCount = (value: unknown): value is number => Number.isSafeInteger(value) && (value as number) >= 0;

function rebuildTensor([storage, offset, size, strides]: unknown[], flags: unknown, dtype?: TorchType): object {
  const shape = parseShape(size);
  if (!(storage instanceof Storage) || !isCount(offset) || !Array.isArray(strides))
    throw malformedPickle("a tensor lacks its storage, offset or strides");
  if (strides.length !== shape.length || !strides.every(isCount)) throw malformedPickle("a tensor has invalid strides");
  if (flags instanceof Map && (flags.get("neg") || flags.get("conj")))
    throw new Malformed("a tensor is a lazy negation or conjugate. Save it after resolve_neg() and resolve_conj()");
  const type = dtype ?? storage.type;
  const item = itemBytes(type);
  const view = {
    dtype: type.dtype,
    shape: [...shape],
    strides: strides.map((step) => step * item),
    offset: offset * item,
  };
  if (type.complex) {
    view.shape.push(2);
    view.strides.push(item / 2);
  }
  const tensor = { dtype: view.dtype, shape: view.shape, source: undefined };
  storage.waiting.push({ tensor, view, type });
  return tensor;
}

function typeOf(global: unknown): TorchType {
  const type = typeOfGlobal.get(global);
  if (!type) throw malformedPickle("a tensor has no dtype");
  return type;
}

const cost = 40;

const rebuilders: Global[] = [
  { name: "torch._utils._rebuild_tensor", cost, call: (args) => rebuildTensor(args, null) },
  { name: "torch._utils._rebuild_tensor_v2", cost, call: (args) => rebuildTensor(args, args[6]) },
  { name: "torch._utils._rebuild_tensor_v3", cost, call: (args) => rebuildTensor(args, args[7], typeOf(args[6])) },
];

function rebuildWithAttributes([rebuild, , args]: unknown[]): unknown {
  if (!rebuilders.includes(rebuild as Global)) throw malformedPickle("a tensor is rebuilt by something else");
  return callGlobal(rebuild, args);
}

const globals = new Map(
  [
    ...pythonGlobals,
    ...numpyGlobals,
    ...rebuilders,
    ...torchTypes.map((type) => typeGlobal(`torch.${type.name}`, type)),
    ...torchTypes.filter(({ storage }) => storage).map((type) => typeGlobal(`torch.${type.storage}`, type)),
    typeGlobal("torch.storage.UntypedStorage", { name: "uint8", dtype: "U8" }),
    { name: "torch._utils._rebuild_parameter", call: ([data = null]: unknown[]) => data },
    { name: "torch._utils._rebuild_parameter_with_state", call: ([data = null]: unknown[]) => data },
    { name: "torch._tensor._rebuild_from_type_v2", cost, call: rebuildWithAttributes },
    { name: "torch.Tensor" },
    { name: "torch.nn.parameter.Parameter" },
    { name: "torch.device", call: (parts: unknown[]) => parts },
    { name: "torch.torch_version.TorchVersion", call: ([version = null]: unknown[]) => version },
  ].map((global): [string, Global] => [global.name, global]),
);

/** The rules for one file. The storages that its pickle mentions collect in `storages`, by key. */
export function torchRules(storages: Map<string, Storage>): PickleRules {
  const persistent = (id: unknown) => {
    const [kind, type, key, , , view] = Array.isArray(id) ? id : [];
    if (kind !== "storage" || typeof key !== "string" || view) throw malformedPickle("it refers to an unknown object");
    const storage = storages.get(key) ?? new Storage(typeOf(type));
    storages.set(key, storage);
    return storage;
  };
  return { globals, build: buildObject, persistent };
}
