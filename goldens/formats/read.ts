import { type Input, Malformed, parseFile } from "./input.ts";
import { npyMagic, parseNpy, parseNpz } from "./numpy/read.ts";
import { parseSafetensors } from "./safetensors.ts";
import { isTorchPickle, parseTorchLegacy, parseTorchZip } from "./torch/read.ts";
import { flatten, type Leaves, type Value } from "./value.ts";
import { readDirectory } from "./zip/directory.ts";

export const tensorExtensions = /\.(pt|pth|safetensors|npy|npz)$/i;

function parseZip(input: Input): Value {
  const entries = readDirectory(input);
  return entries.some(isTorchPickle) ? parseTorchZip(input, entries) : parseNpz(input, entries);
}

/** Each format by its first bytes, as Latin-1. Safetensors begins with a length, which can look like anything. */
const formats: { begins: RegExp; parse: (input: Input) => Value }[] = [
  { begins: /^PK\cC\cD|^PK\cE\cF/, parse: parseZip },
  { begins: new RegExp(`^${npyMagic}`), parse: parseNpy },
  { begins: /^.{5}\0{3}\{|^.{8}\{"/s, parse: (input) => parseSafetensors(input).tensors },
  { begins: /^\x80[\cB-\cE]|^L\d{15}|^c[\w.]+\n/, parse: parseTorchLegacy },
];

function formatOf(input: Input) {
  const head = input.read(0, Math.min(16, input.size)).toString("latin1");
  return formats.find(({ begins }) => begins.test(head));
}

export function parseValue(input: Input): Value {
  const format = formatOf(input);
  if (format) return format.parse(input);
  if (input.size === 0) throw new Malformed("it is empty");
  if (input.read(0, Math.min(64, input.size)).includes("git-lfs"))
    throw new Malformed("it is a Git LFS pointer. Run `git lfs pull`");
  throw new Malformed("it is not a .pt, safetensors, .npy or .npz file");
}

/** Whether a file is named as a tensor file or begins as one. */
export function isTensorFile(path: string): boolean {
  return tensorExtensions.test(path) || parseFile(path, formatOf) !== undefined;
}

/** One buffer serves every file, so a parser copies what it keeps. A dump of decode steps has files below this size. */
const head = Buffer.allocUnsafeSlow(2 ** 16);

/** The tensors of a file in any format, by name. */
export function readTensorFile(path: string): Leaves {
  return parseFile(path, (input) => flatten(parseValue(input)), head);
}
