import { GoldensError } from "../../../harness/errors.ts";
import { readTensorFile } from "../../formats/read.ts";
import { blockName, sameBlock, siteName } from "../../run/block-id.ts";
import type { Run } from "../../run/run.ts";
import { sliceRows, type Tensor } from "../../tensor/tensor.ts";
import { readInts, readValues } from "../../tensor/values.ts";
import { type Export, type Part, rowsSuffix } from "../export.ts";
import { tensorsInFolder, withPrefix } from "../open.ts";
import { type Answer, describeTensors, offered, readings, shapesFor } from "./find.ts";

type Tensors = Map<string, Tensor>;

const sampledRows = 16;

/** What the candidate holds for each part of an export. Parts for which it holds nothing are left out. */
export async function assignTensors({ parts, layout }: Export, candidate: Run): Promise<Map<Part, Tensors>> {
  const { exported, location, tensors } = candidate;
  const given = (part: Part): Tensors | undefined => {
    if (exported)
      return exported.parts.find((own) => sameBlock(own, part) && `${own.cases}` === `${part.cases}`)?.tensors;
    if (candidate.kind === "dump file") return readTensorFile(location).tensors;
    if (!tensors) return layout === "folder" ? tensorsInFolder(location, part.name) : undefined;
    const prefixes = [`layer${part.layer}.${siteName(part)}.`, `${siteName(part)}.`];
    return prefixes.map((prefix) => withPrefix(tensors, prefix)).find(({ size }) => size > 0);
  };
  const named = new Map(
    parts.map((part) => [part, given(part) ?? new Map()] as const).filter(([, own]) => own.size > 0),
  );
  if (named.size > 0) return named;
  if (tensors && !exported)
    return new Map([[parts.length === 1 ? parts[0]! : await partOf(tensors, parts, location), tensors]]);
  throw new GoldensError(`${location} holds nothing for ${[...new Set(parts.map(blockName))].join(" or ")}`);
}

/** Tensors with no block in their names belong to the part that they fit. Where several do, only one resembles them. */
async function partOf(tensors: Tensors, parts: Part[], location: string): Promise<Part> {
  const fits = parts.flatMap((part) => {
    const answers = offered(tensors, part).flatMap(([name, tensor]) => readings(tensor, part, name));
    return answers.length > 0 ? [{ part, answers }] : [];
  });
  const alike: Part[] = [];
  for (const { part, answers } of fits)
    if (fits.length === 1 || (await Promise.all(answers.map((own) => resembles(own, part)))).includes(true))
      alike.push(part);
  if (alike.length === 1) return alike[0]!;
  const wanted = parts.slice(0, 4).map((part) => `${blockName(part)} takes ${shapesFor(part)}`);
  throw new GoldensError(
    `cannot tell which block ${location} is the output of: it holds ${describeTensors([...tensors])}, and ${wanted.join("; ")}. Name it "${parts[0]!.site}.output" or the like, or compare it with the export that the kernel read.`,
  );
}

/** Whether most of a few rows point roughly where the expected ones do, as no other block's rows would. */
async function resembles({ expected, tensor }: Answer, { tensors }: Part): Promise<boolean> {
  const golden = tensors.get(expected)!;
  const rows = await readInts(tensors.get(expected + rowsSuffix) ?? tensors.get(`output${rowsSuffix}`)!);
  const row = (from: Tensor, at: number) => readValues(sliceRows(from, at, at + 1));
  let near = 0;
  for (let sample = 0; sample < sampledRows; sample++) {
    const at = Math.floor((sample * rows.length) / sampledRows);
    const [ours, theirs] = [await row(golden, at), await row(tensor, tensor.shape[0] === rows.length ? at : rows[at]!)];
    const dot = (a: Float64Array, b: Float64Array) => a.reduce((sum, value, column) => sum + value * b[column]!, 0);
    if (dot(ours, theirs) > 0.6 * Math.sqrt(dot(ours, ours) * dot(theirs, theirs))) near++;
  }
  return near > sampledRows / 3;
}
