import { readdir, stat } from "node:fs/promises";
import { join, parse } from "node:path";
import { cannotRead, GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import { decodeText } from "../../harness/text.ts";
import { parseFile } from "../formats/input.ts";
import type { Run } from "../run/run.ts";
import type { Generation } from "./generation.ts";
import { type JsonContent, readJsonFile } from "./json-file.ts";
import { liftLists } from "./scan/lift.ts";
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
  const paths = files
    .filter((name) => jsonName.test(name) || (!isFolder && opensLikeJson(name)))
    .map((name) => (isFolder ? join(path, name) : name));
  if (paths.length === 0) return undefined;
  const { outlines, batches } = await liftLists(paths);
  const tokenText: Record<number, string> = {};
  const contents = paths.map((file, index) => ({
    // Two files compare whatever they are called, so a lone file's name must not name its prompts.
    stem: isFolder ? parse(file).name : "response",
    content: readJsonFile(decodeText(outlines[index]!, file), file, { tokenText, batches }),
  }));
  const generations = contents.flatMap(({ stem, content }) => named(content, stem));
  const empty = contents.flatMap(({ content }) => content.empty.map(({ source }) => source));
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

function opensLikeJson(path: string): boolean {
  const start = parseFile(path, ({ size, read }) => read(0, Math.min(size, 256)).toString());
  return /^\s*[[{]\s*["[{]/.test(start) && !start.includes("\0");
}

/** Numbers the generations that would otherwise share a name. A failed response keeps its number. */
function named({ generations, empty }: JsonContent, stem: string): Generation[] {
  const totals = new Map<string, number>();
  const next = (name = stem) => {
    const number = (totals.get(name) ?? 0) + 1;
    totals.set(name, number);
    return number === 1 ? name : `${name} ${number}`;
  };
  const failed = groupBy(empty, ({ at }) => at);
  return generations.map((generation, at) => {
    for (const { name } of failed.get(at) ?? []) next(name);
    return { ...generation, name: next(generation.name) };
  });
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
