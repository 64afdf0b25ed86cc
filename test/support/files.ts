import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { writePt } from "../../goldens/formats/torch/write.ts";
import { writeTensorFile } from "../../goldens/formats/write.ts";
import { tensorFromArray } from "../../goldens/tensor/values.ts";
import { scratch } from "./folders.ts";
import { normals } from "./runs.ts";

/** A tensor as plain data, which `structuredClone` copies and a test can edit. */
export const floats = (seed, ...shape) => ({
  shape,
  data: new Float32Array(shape.reduce((a, b) => a * b)).map(normals(seed)),
});
export const integers = (values, ...shape) => ({
  shape: shape[0] ? shape : [values.length],
  data: Int32Array.from(values),
});
export const isArray = (value) => ArrayBuffer.isView(value?.data);

function withTensors(value) {
  if (isArray(value)) return tensorFromArray(value.data, value.shape);
  if (Array.isArray(value)) return value.map(withTensors);
  if (value instanceof Map || typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, own]) => [key, withTensors(own)]));
}

/** Writes each file in the format that its extension names. Text and bytes are written as they are. */
export async function saveFiles(files, folder = scratch()) {
  for (const [name, content] of Object.entries(files)) {
    const path = join(folder, name);
    mkdirSync(dirname(path), { recursive: true });
    if (typeof content === "string" || Buffer.isBuffer(content)) writeFileSync(path, content);
    else if (name.endsWith(".json")) writeFileSync(path, JSON.stringify(content));
    else if (name.endsWith(".jsonl")) writeFileSync(path, content.map((line) => `${JSON.stringify(line)}\n`).join(""));
    else if (/\.(pt|dump)$/.test(name)) await writePt(path, withTensors(content));
    else
      await writeTensorFile(path, new Map(Object.entries(withTensors(isArray(content) ? { only: content } : content))));
  }
  return folder;
}

const spelled = (id) => `token_id:${id}`;

/** A generation of `simulate` as a saved request and its response. */
export const asResponse = ({ name, promptIds, tokens, logprobs, top }, temperature = 0) => ({
  name,
  request: { prompt: promptIds, temperature },
  response: {
    choices: [
      {
        logprobs: {
          tokens: tokens.map(spelled),
          token_logprobs: logprobs,
          top_logprobs: top?.map((list) =>
            Object.fromEntries(list.keys.map((id, at) => [spelled(id), list.logprobs[at]])),
          ),
        },
      },
    ],
  },
});
