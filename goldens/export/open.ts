import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import { readText } from "../../harness/text.ts";
import type { Listing } from "../dumps/listing.ts";
import { readTensorFile } from "../formats/read.ts";
import { bareName } from "../formats/value.ts";
import type { Run } from "../run/run.ts";
import { fromCheckedJson } from "../run-folder/checked-json.ts";
import { contradictionIn } from "../run-folder/contradiction.ts";
import { byteLength, type Tensor } from "../tensor/tensor.ts";
import { readBytes } from "../tensor/values.ts";
import { type Context, contextFile, contextName, contextSchema, npyPath, type PartFacts, tensorsOf } from "./export.ts";
import { exportAsRun } from "./run.ts";

const largestContext = 64e6;

/** An export folder, or one of its files as an export of that block and case alone. */
export async function openExportFolder({ path, isFolder, folder }: Listing): Promise<Run | undefined> {
  const source = join(folder, contextFile);
  const context = parseContext(await readText(source), source);
  const parts = context.parts.filter(({ name }) => isFolder || name === basename(path));
  if (parts.length === 0) return undefined;
  return open(path, { ...context, parts }, ({ name }) => tensorsInFolder(folder, name));
}

/** A file of loose tensors as the export that it is, or else as it was. */
export async function recogniseExport(loose: Run): Promise<Run> {
  const { location } = loose;
  const inArrays = /\.npy$/i.test(location) && existsSync(npyPath(location, contextName));
  const array = (name: string) => readTensorFile(npyPath(location, name)).tensors.get(bareName)!;
  const stored = inArrays ? array(contextName) : loose.tensors?.get(contextName);
  if (stored?.dtype !== "U8") {
    const isContext = ([name, { dtype }]: [string, Tensor]) =>
      dtype === "U8" && name.split(/[./]/).at(-1) === contextName;
    const [inner] = [...(loose.tensors ?? [])].find(isContext) ?? [];
    const what = inner?.slice(0, -contextName.length - 1);
    const why = "is an export, which a copy would match. Compare that file with the kernel's output";
    return what ? { ...loose, unread: [...(loose.unread ?? []), { what, why }] } : loose;
  }
  if (byteLength(stored) > largestContext)
    throw new GoldensError(`the tensor "${contextName}" in ${location} is over the limit of 64 MB`);
  const context = parseContext(Buffer.from(await readBytes(stored)).toString(), `"${contextName}" in ${location}`);
  return open(location, context, (part) =>
    inArrays ? new Map(part.tensors.map((name) => [name, array(name)])) : withPrefix(loose.tensors!, part.name),
  );
}

export function tensorsInFolder(folder: string, file: string): Map<string, Tensor> {
  return existsSync(join(folder, file)) ? readTensorFile(join(folder, file)).tensors : new Map();
}

export function withPrefix(tensors: Map<string, Tensor>, prefix: string): Map<string, Tensor> {
  const own = [...tensors].filter(([name]) => name.startsWith(prefix) && name !== contextName);
  return new Map(own.map(([name, tensor]) => [name.slice(prefix.length), tensor]));
}

function open(location: string, context: Context, read: (part: PartFacts) => Map<string, Tensor>): Run {
  const exported = { ...context, parts: context.parts.map((part) => ({ ...part, tensors: read(part) })) };
  const unread = context.parts.flatMap(({ name, tensors }, at) =>
    tensors
      .filter((own) => !exported.parts[at]!.tensors.has(own))
      .map((own) => ({ what: `"${own}" of ${name || location}`, why: "is gone from the export. Export it again" })),
  );
  const tensors = tensorsOf(exported.parts, context.layout === "folder" ? "/" : "");
  return { ...exportAsRun(location, exported), tensors, unread };
}

function parseContext(text: string, source: string): Context {
  const context = parseWith(contextSchema, fromCheckedJson(text, source, "Export it again."), source);
  const contradiction = context.format === 1 && context.manifest && contradictionIn(context.manifest);
  if (contradiction) throw new GoldensError(`${source} is damaged (${contradiction}). Export it again.`);
  return context;
}
