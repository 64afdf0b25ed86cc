import { readdir, stat } from "node:fs/promises";
import { join, parse } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import type { Run } from "../run/run.ts";
import { cannotRead } from "../tensor/file.ts";
import type { Generation } from "./generation.ts";
import { type JsonContent, readJsonFile } from "./json-file.ts";
import { opensLikeJson, readJsonText } from "./json-text.ts";
import { readTensorLogprobs } from "./tensor-file.ts";

const jsonName = /\.(jsonl?|ndjson)$/i;

/** Opens a file or folder of logprobs that another tool wrote. Undefined where it is something else. */
export async function openLogprobs(path: string): Promise<Run | undefined> {
  const stats = await stat(path).catch((error: unknown) => {
    throw cannotRead(path, error);
  });
  const isFolder = stats.isDirectory();
  if (!isFolder && path.endsWith(".safetensors")) {
    const generations = await readTensorLogprobs(path);
    return generations && runOf(path, "logprob tensors", generations);
  }

  const files = isFolder ? (await readdir(path)).filter((name) => !name.startsWith(".")).sort() : [path];
  const tokenText: Record<number, string> = {};
  const contents: { stem: string; content: JsonContent }[] = [];
  for (const file of files.filter((name) => jsonName.test(name) || (!isFolder && opensLikeJson(name)))) {
    const full = isFolder ? join(path, file) : file;
    const content = readJsonFile(await readJsonText(full), full, tokenText);
    // Two files compare whatever they are called, so a lone file's name must not name its prompts.
    contents.push({ stem: isFolder ? parse(file).name : "response", content });
  }
  const generations = contents.flatMap(({ stem, content }) => named(content, stem));
  const empty = contents.flatMap(({ content }) => content.empty);
  if (generations.length === 0 && empty.length === 0) return undefined;
  if (generations.length === 0) {
    throw new GoldensError(
      `${empty[0]} holds an error or a response with no logprobs. ` +
        "Ask for them with logprobs: 20 in a completion, or logprobs: true and top_logprobs: 20 in a chat.",
    );
  }
  const notes =
    empty.length > 0 ? [`left out ${count(empty.length, "response")} with no logprobs, first ${empty[0]}`] : [];
  return { ...runOf(path, isFolder ? "logprob folder" : "logprob file", generations), tokenText, notes };
}

/** Numbers the generations that would otherwise share a name. */
function named({ generations }: JsonContent, stem: string): Generation[] {
  const totals = new Map<string, number>();
  const numbered = generations.map((generation) => {
    const name = generation.name ?? stem;
    totals.set(name, (totals.get(name) ?? 0) + 1);
    return { generation, name, number: totals.get(name) };
  });
  return numbered.map(({ generation, name, number }) => ({
    ...generation,
    name: number === 1 ? name : `${name} ${number}`,
  }));
}

function runOf(location: string, kind: string, generations: Generation[]): Run {
  return {
    location,
    kind,
    cases: generations.map(({ name, promptIds, promptLength }) => ({
      name,
      promptIds,
      promptLength: promptIds?.length ?? promptLength ?? 0,
    })),
    generations,
    blocks: [],
    readBlock: () => Promise.reject(new GoldensError(`${location} holds only logprobs, and no blocks.`)),
    notes: [],
  };
}
