import { readdir, stat } from "node:fs/promises";
import { extname, join, parse } from "node:path";
import { type CaseSpec, caseSchema } from "../../harness/config/capture.ts";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { byteSize } from "../../harness/format.ts";
import { parseWith } from "../../harness/parse.ts";
import { readTypedText } from "../../harness/text.ts";

const largestFile = 64e6;

export async function readPromptText(path: string): Promise<string> {
  const size = (await stat(path).catch(() => undefined))?.size ?? 0;
  if (size > largestFile)
    throw new GoldensError(`${path} is ${byteSize(size)}, and prompts may take ${byteSize(largestFile)}`);
  return readTypedText(path);
}

/** A folder has a prompt per file; JSON, a list; JSON Lines and text, a prompt per line. */
export async function readPrompts(path: string): Promise<CaseSpec[]> {
  const specs = (await stat(path)).isDirectory()
    ? await readFolder(path)
    : parsePrompts(await readPromptText(path), path);
  if (specs.length === 0) throw new GoldensError(`${path} holds no prompts`);
  return specs;
}

async function readFolder(path: string): Promise<CaseSpec[]> {
  const files = (await readdir(path, { withFileTypes: true })).filter(
    (entry) => !entry.isDirectory() && !entry.name.startsWith("."),
  );
  return files
    .map(({ name }) => name)
    .sort()
    .map((name) => ({ name: parse(name).name, file: join(path, name) }));
}

function parsePrompts(text: string, path: string): CaseSpec[] {
  const kind = extname(path).toLowerCase();
  if (kind === ".json") {
    const value = parseJson(text, path);
    const entries = Array.isArray(value) && typeof value[0] !== "number" && !isChat(value) ? value : [value];
    return entries.map((entry, at) => toSpec(entry, `${path}, entry ${at + 1}`));
  }
  return text.split("\n").flatMap((line, at) => {
    const place = `${path}, line ${at + 1}`;
    if (line.trim() === "") return [];
    return [kind === ".jsonl" || kind === ".ndjson" ? toSpec(parseJson(line, place), place) : { prompt: line }];
  });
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
  return parseWith(caseSchema, { ...Object.fromEntries(optional), [source]: given }, place);
}
