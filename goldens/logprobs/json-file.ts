import type { Generation } from "./generation.ts";
import { isRecord } from "./long-lists.ts";
import { jsonDocuments } from "./python-json.ts";
import { promptsOf } from "./request.ts";
import { type Prompt, readResponse, type Unnamed } from "./response.ts";
import type { Batch } from "./scan/lifted.ts";
import { isVllmFixture, readVllmFixture } from "./vllm-fixture.ts";

export interface JsonContent {
  /** A name is there only where the file gives one. */
  generations: (Unnamed & Partial<Pick<Generation, "name">>)[];
  /** Responses that hold an error, or no logprobs, and how many generations come before each. */
  empty: { source: string; name?: string; at: number }[];
}

interface Reading {
  /** Gains what the file says about ids. */
  tokenText: Record<number, string>;
  /** The lists that were lifted out of the text. */
  batches: Batch[];
}

interface Envelope {
  source: string;
  name?: string;
  prompts: Prompt[];
}

/** Deep enough for a batch line's `response.body` in a list under a key. */
const deepest = 5;
const wrappers = ["response", "body"];

/** Finds the responses in JSON or JSON Lines, however they are listed or wrapped. */
export function readJsonFile(text: string, path: string, { tokenText, batches }: Reading): JsonContent {
  const content: JsonContent = { generations: [], empty: [] };
  const leaveOut = ({ source, name }: Envelope) => content.empty.push({ source, name, at: content.generations.length });

  function visit(value: unknown, outer: Envelope, depth: number): void {
    if (depth > deepest || typeof value !== "object") return;
    if (Array.isArray(value)) {
      if (isVllmFixture(value)) content.generations.push(readVllmFixture(value, outer.source, tokenText));
      else {
        value.forEach((item, index) => {
          visit(item, { ...outer, source: `${outer.source} entry ${index + 1}` }, depth + 1);
        });
      }
    } else if (isRecord(value)) visitObject(value, within(outer, value), depth);
  }

  function visitObject(value: Record<string, unknown>, envelope: Envelope, depth: number): void {
    if (isResponse(value)) {
      const generations = readResponse(value, {
        source: envelope.source,
        prompts: envelope.prompts,
        tokenText,
        batches,
      });
      for (const generation of generations)
        content.generations.push(Object.assign(generation, { name: envelope.name }));
      if (generations.length < value.choices.length) leaveOut(envelope);
    } else if (value.error || value.object === "error") leaveOut(envelope);
    else {
      for (const [key, child] of Object.entries(value)) {
        const named = isRecord(child) && !wrappers.includes(key);
        visit(child, named ? { ...envelope, name: envelope.name ?? key } : envelope, depth + 1);
      }
    }
  }

  for (const { value, source } of jsonDocuments(text, path, batches)) visit(value, { source, prompts: [] }, 0);
  return content;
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
