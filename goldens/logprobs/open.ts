import { GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import { groupBy } from "../../harness/group.ts";
import { parseFile } from "../formats/input.ts";
import { type Ignoring, unreadField } from "../run/ignore.ts";
import type { Run, Unread } from "../run/run.ts";
import type { Generation } from "./generation.ts";
import { type JsonContent, readJsonFile } from "./json-file.ts";
import { Scanner } from "./scan/scanner.ts";

export const jsonName = /\.(jsonl?|ndjson)$/i;

export type Responses = Required<Pick<Run, "generations" | "tokenText" | "unread">> & {
  /** Where each response is that holds an error, or no logprobs. */
  failed: string[];
};

/** Takes the files that hold responses out of `files`, which has each path by the name that its prompts get. */
export function takeResponses(files: Map<string, string>, { ignores }: Pick<Ignoring, "ignores">): Responses {
  let scanner: Scanner | undefined;
  const read: Responses = { generations: [], tokenText: {}, unread: [], failed: [] };
  const fields = new Map<string, Unread>();
  for (const [name, path] of [...files].sort(([a], [b]) => (a < b ? -1 : 1))) {
    scanner ??= new Scanner();
    const content = readJsonFile(scanner.liftFile(path), path, read.tokenText);
    if (content.generations.length + content.empty.length > 0) files.delete(name);
    for (const generation of named(content, name.replace(jsonName, ""))) read.generations.push(generation);
    for (const { source } of content.empty) read.failed.push(source);
    for (const key of content.unread) if (!fields.has(key) && !ignores(key)) fields.set(key, unreadField(key, path));
  }
  read.unread.push(...fields.values());
  if (read.generations.some(({ text }) => text !== undefined) && ignores("text"))
    for (const generation of read.generations) generation.text = undefined;
  const [first] = read.failed;
  if (first) {
    const what = read.failed.length > 1 ? `${first} and ${count(read.failed.length - 1, "more response")}` : first;
    read.unread.push({ what, why: "came back with an error, or with no logprobs. Record those prompts again" });
  }
  return read;
}

export function noLogprobs(source: string): GoldensError {
  return new GoldensError(
    `${source} holds an error or a response with no logprobs. ` +
      "Ask for them with logprobs: 20 in a completion, or logprobs: true and top_logprobs: 20 in a chat.",
  );
}

/** Whether a file of any name starts as JSON does, with this word near its start. */
export function opensLikeJson(path: string, word = ""): boolean {
  const start = parseFile(path, ({ size, read }) => read(0, Math.min(size, word ? 2 ** 20 : 256)).toString());
  return /^\s*[[{]\s*["[{]/.test(start) && !start.includes("\0") && start.includes(word);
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
