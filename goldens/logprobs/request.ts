import * as z from "zod";
import { isRecord, sortedJson } from "../../harness/json.ts";
import type { Generation } from "./generation.ts";
import { integers } from "./long-lists.ts";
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

/** Fields under which greedy decoding may pass over the best token, each with the value that does nothing. */
const steering = {
  frequency_penalty: 0,
  presence_penalty: 0,
  repetition_penalty: 1,
  min_tokens: 0,
  use_beam_search: false,
  tool_choice: "auto",
};
const constraints = /^(logit_bias|bad_words|allowed_token_ids|response_format|structured_outputs|guided_.*)$/;

/** The prompts of a completion or chat request; undefined for anything else. */
export function promptsOf(request: unknown): Prompt[] | undefined {
  const decoding = isRecord(request) ? decodingOf(request) : undefined;
  return requestSchema.safeParse(request).data?.map((prompt) => ({ ...prompt, decoding }));
}

/** What sampling settings say of how tokens were chosen. Without a temperature, the server's own default applied. */
export function decodingOf(request: Record<string, unknown>): Generation["decoding"] {
  const settings = { ...request, ...(isRecord(request.extra_body) && request.extra_body) };
  const isSteered =
    Object.entries(steering).some(([name, idle]) => (settings[name] ?? idle) !== idle) ||
    Object.entries(settings).some(([name, value]) => constraints.test(name) && !isFree(value));
  if (settings.temperature === 0 || settings.top_k === 1) return isSteered ? "steered" : "greedy";
  return isSteered || typeof settings.temperature === "number" ? "sampled" : undefined;
}

function isFree(constraint: unknown): boolean {
  return Object.keys(constraint ?? {}).length === 0 || (isRecord(constraint) && constraint.type === "text");
}

function chatText(messages: z.output<typeof message>[]): string {
  const text = (content: unknown) => (typeof content === "string" ? content : sortedJson(content));
  return messages.map(({ role, content }) => `${role}: ${text(content)}`).join("\n");
}
