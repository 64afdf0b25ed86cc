import * as z from "zod";
import { integers, isRecord } from "./long-lists.ts";
import type { Prompt } from "./response.ts";

const onePrompt = z.union([
  z.string().transform((prompt): Prompt => ({ prompt })),
  integers.transform((promptIds): Prompt => ({ promptIds })),
]);
const message = z.object({ role: z.string(), content: z.unknown().optional() });
const requestSchema = z.union([
  z.object({ prompt: onePrompt }).transform(({ prompt }) => [prompt]),
  z.object({ prompt: z.array(onePrompt) }).transform(({ prompt }) => prompt),
  z.object({ messages: z.array(message) }).transform(({ messages }): Prompt[] => [{ prompt: chatText(messages) }]),
]);

/** The prompts of a completion or chat request; undefined for anything else. */
export function promptsOf(request: unknown): Prompt[] | undefined {
  return requestSchema.safeParse(request).data;
}

function chatText(messages: z.output<typeof message>[]): string {
  const text = (content: unknown) => (typeof content === "string" ? content : JSON.stringify(content, sortedKeys));
  return messages.map(({ role, content }) => `${role}: ${text(content)}`).join("\n");
}

function sortedKeys(_key: string, value: unknown): unknown {
  return isRecord(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}
