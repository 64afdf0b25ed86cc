import { GoldensError } from "../harness/errors.ts";
import type { Reading } from "./dumps/dump.ts";
import { readLooseFile } from "./dumps/loose.ts";
import { recogniseExport } from "./export/open.ts";
import { isTensorFile } from "./formats/read.ts";
import { jsonName, noLogprobs, opensLikeJson, takeResponses } from "./logprobs/open.ts";
import { readTensorLogprobs, tensorNames } from "./logprobs/tensor-file.ts";
import { blocklessRun } from "./run/blockless.ts";
import type { Run } from "./run/run.ts";

/** Reads one file of responses or tensors. */
export async function openFile(path: string, reading: Reading): Promise<Run | undefined> {
  const lists = path.endsWith(".safetensors") ? await readTensorLogprobs(path) : undefined;
  if (lists) {
    const ignores = (name: string) => tensorNames.includes(name) || reading.ignores(name);
    const { tensors } = readLooseFile(path, { ...reading, ignores });
    return { ...blocklessRun(path, "logprob tensors", lists), tensors: tensors.size > 0 ? tensors : undefined };
  }
  if (jsonName.test(path) || opensLikeJson(path)) {
    // Two files compare whatever they are called, so a lone file's name must not name its prompts.
    const { failed, ...responses } = takeResponses(new Map([["response", path]]), reading);
    if (responses.generations.length > 0)
      return { ...blocklessRun(path, "logprob file", responses.generations), ...responses };
    if (failed[0]) throw noLogprobs(failed[0]);
  }
  if (!isTensorFile(path)) return undefined;
  const loose = readLooseFile(path, reading);
  if (loose.tensors.size === 0) throw new GoldensError(`${path} holds no tensors`);
  return recogniseExport({ ...blocklessRun(path, "tensor file"), ...loose });
}
