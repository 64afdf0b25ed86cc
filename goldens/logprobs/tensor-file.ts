import { GoldensError } from "../../harness/errors.ts";
import { readSafetensors } from "../formats/safetensors.ts";
import { readInts } from "../tensor/values.ts";
import type { Generation, TopTable } from "./generation.ts";
import { readTable } from "./tensor-table.ts";
import { sliceTable } from "./top-table.ts";

export const tensorNames = ["prompt_tokens", "prompt_lens", "tail_tokens", "topk_ids", "topk_logprobs"];

/** Top-k lists stored as `[prompts, steps, k]` tensors, beside all the prompts joined into one array. */
export async function readTensorLogprobs(path: string): Promise<Generation[] | undefined> {
  const { tensors, metadata } = await readSafetensors(path);
  const [joined, lengths, emitted, topIds, topLogprobs] = tensorNames.map((name) => tensors.get(name));
  if (!joined || !lengths || !emitted || !topIds || !topLogprobs) return undefined;
  const [prompts = 0, steps = 0, k = 0] = topIds.shape;
  const [promptIds, promptLengths] = [await readInts(joined), await readInts(lengths)];
  const fits =
    [topIds, topLogprobs].every(({ shape }) => shape.join() === [prompts, steps, k].join()) &&
    emitted.shape.join() === [prompts, steps].join() &&
    promptLengths.length === prompts &&
    promptLengths.every((length) => length >= 0) &&
    promptLengths.reduce((total, length) => total + length, 0) === promptIds.length;
  if (!fits) throw new GoldensError(`${path} holds logprobs, but the shapes of ${tensorNames.join(", ")} disagree.`);

  const [tokens, table] = [await readInts(emitted), await readTable(topIds, topLogprobs, [])];
  const names = metadata.seq_names?.split(",");
  let end = 0;
  return Array.from(promptLengths, (length, prompt): Generation => {
    end += length;
    const own = Array.from(tokens.subarray(prompt * steps, (prompt + 1) * steps));
    const top = sliceTable(table, prompt * steps, (prompt + 1) * steps);
    return {
      name: names?.[prompt] ?? `prompt ${prompt + 1}`,
      promptIds: Array.from(promptIds.subarray(end - length, end)),
      tokens: own,
      logprobs: own.map((id, step) => listedLogprob(id, top, step)),
      top,
    };
  });
}

function listedLogprob(id: number, { starts, ends, codes, logprobs }: TopTable, step: number): number {
  for (let at = starts[step]!; at < ends[step]!; at++) if (codes[at] === id) return logprobs[at]!;
  return -Infinity;
}
