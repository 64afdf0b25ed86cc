import * as z from "zod";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import type { Generation, TokenKey } from "./generation.ts";
import { logprobSchema, toKey, topListSchema } from "./top-list.ts";

const ids = z.array(z.int().nonnegative());
const chatStep = z.object({ token: z.string(), logprob: logprobSchema, top_logprobs: topListSchema.optional() });

const choiceSchema = z.object({
  index: z.int().nonnegative().optional(),
  text: z.string().nullish(),
  message: z.object({ content: z.string().nullish() }).nullish(),
  delta: z.never("this is a chunk of a stream; save the response with stream set to false").nullish(),
  token_ids: ids.nullish(),
  prompt_token_ids: ids.nullish(),
  logprobs: z
    .object({
      content: z.array(chatStep).nullish(),
      tokens: z.array(z.union([z.string().transform(toKey), z.int().nonnegative()])).nullish(),
      token_logprobs: z.array(logprobSchema).nullish(),
      top_logprobs: z.array(topListSchema).nullish(),
    })
    .nullish(),
});

const responseSchema = z.object({
  choices: z.array(choiceSchema),
  prompt_token_ids: ids.nullish(),
  usage: z.object({ prompt_tokens: z.int().nullish() }).nullish(),
});

export type Prompt = Pick<Generation, "prompt" | "promptIds">;
export type Unnamed = Omit<Generation, "name">;

/**
 * The choices with logprobs of one OpenAI completion or chat response, which answers `prompts` where they are known.
 * Adds what it learns about ids to `tokenText`.
 */
export function readResponse(
  value: unknown,
  { source, prompts, tokenText }: { source: string; prompts: Prompt[]; tokenText: Record<number, string> },
): Unnamed[] {
  const { choices, prompt_token_ids, usage } = parseWith(responseSchema, value, source);
  return choices.flatMap((choice, position): Unnamed[] => {
    const steps = readSteps(choice, source, tokenText);
    if (!steps) return [];
    // A request for several prompts gets `n` choices for each, prompt by prompt.
    const asked = prompts[Math.floor(((choice.index ?? position) * prompts.length) / choices.length)];
    return [
      {
        prompt: asked?.prompt,
        promptIds: choice.prompt_token_ids ?? prompt_token_ids ?? asked?.promptIds,
        promptLength: (choices.length === 1 && usage?.prompt_tokens) || undefined,
        text: choice.text ?? choice.message?.content ?? undefined,
        ...steps,
      },
    ];
  });
}

function readSteps(
  { logprobs: given, token_ids }: z.output<typeof choiceSchema>,
  source: string,
  tokenText: Record<number, string>,
): Pick<Generation, "tokens" | "logprobs" | "top"> | undefined {
  const values = given?.content?.map(({ logprob }) => logprob) ?? given?.token_logprobs;
  if (!given || !values) return undefined;
  const written: TokenKey[] = given.content?.map(({ token }) => toKey(token)) ?? given.tokens ?? token_ids ?? [];
  const lists = given.content?.map((step) => step.top_logprobs ?? { keys: [], logprobs: [] }) ?? given.top_logprobs;
  const top = lists?.some(({ keys }) => keys.length > 0) ? lists : undefined;
  for (const [what, { length }] of Object.entries({ tokens: written, "top-k lists": top ?? values })) {
    if (length !== values.length) {
      throw new GoldensError(`${source} has ${values.length} logprobs but ${length} ${what}. Each step needs one.`);
    }
  }

  const tokenIds = token_ids?.length === written.length ? token_ids : undefined;
  written.forEach((token, step) => {
    if (tokenIds && typeof token === "string") tokenText[tokenIds[step]!] ||= token;
  });
  // Tokens must be of the same kind as the keys of their lists.
  const tokens = top ? written : (tokenIds ?? written);
  // An echoed prompt opens with a token that nothing predicts.
  const from = values[0] === null && !top?.[0]?.keys.length && typeof values[1] === "number" ? 1 : 0;
  return {
    tokens: tokens.slice(from),
    logprobs: values.slice(from).map((value) => value ?? Number.NaN),
    top: top?.slice(from),
  };
}
