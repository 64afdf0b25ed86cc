import { isRecord } from "../../harness/json.ts";
import type { Generation } from "./generation.ts";
import { jsonDocuments } from "./python-json.ts";
import { promptsOf } from "./request.ts";
import { type Prompt, readResponse, type Unnamed } from "./response.ts";
import type { Lifted } from "./scan/lifted.ts";
import { isVllmFixture, readVllmFixture } from "./vllm-fixture.ts";

export interface JsonContent {
  /** A name is there only where the file gives one. */
  generations: (Unnamed & Partial<Pick<Generation, "name">>)[];
  /** Responses that hold an error, or no logprobs, and how many generations come before each. */
  empty: { source: string; name?: string; at: number }[];
  /** The fields of responses that hold numbers and have no reader. */
  unread: Set<string>;
}

interface Envelope {
  source: string;
  name?: string;
  prompts: Prompt[];
}

const deepest = 32;
const wrappers = ["response", "body"];
const saysFailure = /^$|err(or)?\b|exception|fail|time(d )?out|refused|unavailable|\b[45]\d\d\b/i;

/** Finds the responses in JSON or JSON Lines, however they are listed or wrapped. `tokenText` gains what they say of ids. */
export function readJsonFile(lifted: Lifted, path: string, tokenText: Record<number, string>): JsonContent {
  const content: JsonContent = { generations: [], empty: [], unread: new Set() };
  const leaveOut = ({ source, name }: Envelope) => content.empty.push({ source, name, at: content.generations.length });

  const found = () => content.generations.length + content.empty.length;

  function visit(value: unknown, outer: Envelope, depth: number): void {
    if (depth > deepest || typeof value !== "object") return;
    if (Array.isArray(value)) {
      if (isVllmFixture(value)) {
        content.generations.push(readVllmFixture(value, outer.source, tokenText));
        if (Array.isArray(value[3]) && value[3].length > 0) content.unread.add("prompt_logprobs");
      } else if (value.some((item) => typeof item === "object"))
        visitAll(
          value.map((item, index) => ({ value: item, source: `${outer.source} entry ${index + 1}` })),
          outer,
          depth + 1,
        );
    } else if (isRecord(value)) visitObject(value, within(outer, value), depth);
  }

  /** Among responses, an entry that holds none has failed, unless it is plainly something else, such as a header. */
  function visitAll(entries: Iterable<{ value: unknown; source: string }>, outer: Envelope, depth: number): void {
    const [before, silent] = [content.generations.length, [] as { source: string; at: number; isStandIn: boolean }[]];
    let amongFixtures = false;
    for (const { value, source } of entries) {
      const earlier = found();
      amongFixtures ||= Array.isArray(value) && isVllmFixture(value);
      visit(value, { ...outer, source }, depth);
      if (found() === earlier) silent.push({ source, at: content.generations.length, isStandIn: isStandIn(value) });
    }
    if (content.generations.length > before)
      content.empty = content.empty.concat(silent.filter((own) => amongFixtures || own.isStandIn));
  }

  function visitObject(value: Record<string, unknown>, envelope: Envelope, depth: number): void {
    const earlier = found();
    if (isResponse(value)) {
      const generations = readResponse(value, { ...envelope, tokenText, lifted });
      for (const generation of generations)
        content.generations.push(Object.assign(generation, { name: envelope.name }));
      if (generations.length < value.choices.length) leaveOut(envelope);
      for (const fields of [value, ...value.choices])
        for (const key in isRecord(fields) ? fields : {})
          if (isUnread(key, (fields as Record<string, unknown>)[key])) content.unread.add(key);
    } else if (isError(value.error) || value.object === "error") leaveOut(envelope);
    else {
      let isMapByName = false;
      for (const [key, child] of Object.entries(value)) {
        const named = isRecord(child) && !wrappers.includes(key);
        const before = found();
        visit(child, named ? { ...envelope, name: envelope.name ?? key } : envelope, depth + 1);
        isMapByName ||= named && found() > before;
      }
      for (const [name, child] of isMapByName ? Object.entries(value) : [])
        if (name !== "error" && (child === null || (typeof child === "string" && saysFailure.test(child))))
          leaveOut({ ...envelope, name, source: `${envelope.source} entry "${name}"` });
      if (found() === earlier && isFailure(value)) leaveOut(envelope);
    }
  }

  visitAll(jsonDocuments(lifted, path), { source: path, prompts: [] }, 0);
  return content;
}

/** A report may call a measure of its own "error". */
function isError(error: unknown): boolean {
  return isRecord(error)
    ? ["message", "code", "type"].some((key) => key in error)
    : Boolean(error) && typeof error !== "number";
}

function isUnread(key: string, value: unknown): boolean {
  let first = value;
  while (Array.isArray(first)) first = first[0];
  if (key === "prompt_logprobs") return Boolean(value);
  return Array.isArray(value) && typeof first === "number" && !/^(prompt_)?token_ids$/.test(key);
}

/** Of an object that holds no response: whether it was meant to. */
function isFailure(value: Record<string, unknown>): boolean {
  const status = value.status_code ?? value.status ?? value.code;
  const isRefusal = "detail" in value && Object.keys(value).length === 1;
  const isEmpty = "choices" in value && !Object(value.choices)[0];
  return isRefusal || Number(status) >= 400 || isEmpty || "response" in value || "custom_id" in value;
}

/** What a client saves in place of a response that did not come: nothing, a message, or the request alone. */
function isStandIn(value: unknown): boolean {
  if (!isRecord(value)) return value === null || typeof value === "string";
  const keys = Object.keys(value);
  return keys.length === 0 || keys.some((key) => /^(request|prompt|messages?|error|exception)$/.test(key));
}

function isResponse(value: Record<string, unknown>): value is { choices: unknown[] } {
  const { choices } = value;
  const isChoice = (choice: unknown) =>
    isRecord(choice) && ["logprobs", "text", "message"].some((key) => key in choice);
  return Array.isArray(choices) && choices.some(isChoice);
}

function within(outer: Envelope, value: Record<string, unknown>): Envelope {
  const name = value.custom_id ?? value.name;
  const request = value.request ?? ("prompt" in value || "messages" in value ? value : undefined);
  return {
    source: outer.source,
    name: typeof name === "string" ? name : outer.name,
    prompts: (request !== undefined && promptsOf(request)) || outer.prompts,
  };
}
