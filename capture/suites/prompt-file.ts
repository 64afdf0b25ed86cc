import { opendir, stat } from "node:fs/promises";
import { extname, join, parse } from "node:path";
import { type CaseSpec, caseSchema } from "../../harness/config/capture.ts";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { byteSize, count } from "../../harness/format.ts";
import { parseWith } from "../../harness/parse.ts";
import { typedPieces } from "../../harness/text.ts";
import { JsonSize } from "./json-size.ts";

const largestFile = 64e6;
export const mostCases = 10_000;
/** Of JSON, in one prompt. No model's context holds this many token ids. */
const mostValues = 2_000_000;

/** Every limit is checked as the text arrives, so a refusal costs little. */
async function* piecesOf(path: string): AsyncGenerator<string> {
  const tooLarge = (size: string) =>
    new GoldensError(`${path} is ${size}, and prompts may take ${byteSize(largestFile)}`);
  const size = (await stat(path).catch(() => undefined))?.size ?? 0;
  if (size > largestFile) throw tooLarge(count(size, "byte"));
  let read = 0;
  for await (const piece of typedPieces(path)) {
    read += piece.length;
    // A pipe has no size.
    if (read > largestFile) throw tooLarge("too long");
    yield piece;
  }
}

export async function readPromptText(path: string): Promise<string> {
  let text = "";
  for await (const piece of piecesOf(path)) text += piece;
  return text;
}

/** A folder has a prompt per file; JSON, a list; JSON Lines and text, a prompt per line. */
export async function readPrompts(path: string): Promise<CaseSpec[]> {
  const read = (await stat(path)).isDirectory() ? readFolder : (readers[extname(path).toLowerCase()] ?? readPlain);
  const specs = await read(path);
  if (specs.length === 0) throw new GoldensError(`${path} holds no prompts`);
  return specs;
}

const readers: Record<string, typeof readJson> = {
  ".json": readJson,
  ".jsonl": readJsonLines,
  ".ndjson": readJsonLines,
};

const tooMany = (path: string) =>
  new GoldensError(`${path} holds more than ${count(mostCases, "prompt")}, which is a suite's limit. Keep a sample.`);

const tooWide = (place: string) =>
  new GoldensError(
    `${place} holds more than ${count(mostValues, "value")} in one prompt. Several prompts go one on a line, or in a plain list in a .json file.`,
  );

async function readFolder(path: string): Promise<CaseSpec[]> {
  const names: string[] = [];
  for await (const entry of await opendir(path))
    if (!entry.isDirectory() && !entry.name.startsWith(".") && names.push(entry.name) > mostCases) throw tooMany(path);
  return names.sort().map((name) => ({ name: parse(name).name, file: join(path, name) }));
}

async function readPlain(path: string): Promise<CaseSpec[]> {
  return (await filledLines(path)).map(({ text }) => ({ prompt: text }));
}

async function readJsonLines(path: string): Promise<CaseSpec[]> {
  return (await filledLines(path)).map(({ text, number }) => {
    const place = `${path}, line ${number}`;
    if (text.length > mostValues && new JsonSize().add(text).values > mostValues) throw tooWide(place);
    return toSpec(parseJson(text, place), place);
  });
}

async function filledLines(path: string): Promise<{ text: string; number: number }[]> {
  const lines: { text: string; number: number }[] = [];
  let [begun, number] = ["", 0];
  const end = (text: string) => {
    number++;
    if (text.trim() !== "" && lines.push({ text, number }) > mostCases) throw tooMany(path);
  };
  for await (const piece of piecesOf(path)) {
    const parts = piece.split("\n");
    parts[0] = begun + parts[0];
    begun = parts.pop()!;
    for (const part of parts) end(part);
  }
  end(begun);
  return lines;
}

async function readJson(path: string): Promise<CaseSpec[]> {
  const size = new JsonSize();
  let [text, isSeveral] = ["", undefined as boolean | undefined];
  for await (const piece of piecesOf(path)) {
    text += piece;
    if (size.add(piece).entries > mostCases)
      isSeveral ??= isPromptList(parseJson(`${text.slice(0, size.firstEnd)}]`, path));
    if (isSeveral) throw tooMany(path);
    if ((isSeveral === false ? size.values : size.widest) > mostValues) throw tooWide(path);
  }
  const value = parseJson(text, path);
  return (isPromptList(value) ? value : [value]).map((entry, at) => toSpec(entry, `${path}, entry ${at + 1}`));
}

function parseJson(text: string, place: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    const hint = /^\s*[[{]\s*$/.test(text) ? ". JSON Lines has one prompt per line; save a JSON list as .json" : "";
    throw new GoldensError(`${place} is not JSON: ${messageOf(error)}${hint}`);
  }
}

const isChat = (value: unknown[]) => typeof value[0] === "object" && value[0] !== null && "role" in value[0];

/** A list of token ids, or of a chat's messages, is one prompt. */
const isPromptList = (value: unknown): value is unknown[] =>
  Array.isArray(value) && typeof value[0] !== "number" && !isChat(value);

/** Takes what request logs and data sets call a prompt, and ignores their other fields. */
function toSpec(entry: unknown, place: string): CaseSpec {
  const fields: Record<string, unknown> =
    typeof entry === "object" && !Array.isArray(entry) ? { ...entry } : { prompt: entry };
  const { name, steps, group, warm, crowd } = fields;
  const given = ["ids", "prompt_token_ids", "input_ids", "messages", "prompt", "text"]
    .map((key) => fields[key])
    .find((value) => value != null);
  if (given === undefined) throw new GoldensError(`${place} has no prompt, text, messages or ids`);
  const source = !Array.isArray(given) ? "prompt" : isChat(given) ? "messages" : "ids";
  const optional = Object.entries({ name, steps, group, warm, crowd }).filter(([, value]) => value != null);
  const check = (prompt: unknown) =>
    parseWith(caseSchema, { ...Object.fromEntries(optional), [source]: prompt }, place);
  // zod describes every wrong element, which for a long list takes gigabytes. Doubling finds the first few.
  for (let length = 1024; Array.isArray(given) && length < given.length; length *= 2) check(given.slice(0, length));
  return check(given);
}
