import * as z from "zod";
import { GoldensError } from "../../harness/errors.ts";
import { parseWith } from "../../harness/parse.ts";
import type { Generation, TokenKey, TopTable } from "./generation.ts";
import { chatSteps, ids, type ListOrTicket, logprobs, tokens, topLists } from "./long-lists.ts";
import { type Lifted, redeem } from "./scan/lifted.ts";
import { listsOf, sliceTable, tableOf } from "./top-table.ts";

const choiceSchema = z.object({
  index: z.int().nonnegative().optional(),
  text: z.string().nullish(),
  message: z.object({ content: z.string().nullish() }).nullish(),
  delta: z.never("this is a chunk of a stream; save the response with stream set to false").nullish(),
  token_ids: ids.nullish(),
  prompt_token_ids: ids.nullish(),
  logprobs: z
    .object({
      content: chatSteps.nullish(),
      tokens: tokens.nullish(),
      token_logprobs: logprobs.nullish(),
      top_logprobs: topLists.nullish(),
    })
    .nullish(),
});

const responseSchema = z.object({
  choices: z.array(choiceSchema),
  prompt_token_ids: ids.nullish(),
  usage: z.object({ prompt_tokens: z.int().nullish() }).nullish(),
});

export type Prompt = Pick<Generation, "prompt" | "promptIds" | "decoding">;
export type Unnamed = Omit<Generation, "name">;

interface Reading {
  source: string;
  /** What the response answers, where that is known. */
  prompts: Prompt[];
  /** Gains what the response says about ids. */
  tokenText: Record<number, string>;
  /** The lists that the scanner lifted out of the response's file. */
  lifted?: Lifted;
}

/** The choices with logprobs of one OpenAI completion or chat response. */
export function readResponse(value: unknown, reading: Reading): Unnamed[] {
  const { source, prompts } = reading;
  const { choices, prompt_token_ids, usage } = parseWith(responseSchema, value, source);
  return choices.flatMap((choice, position): Unnamed[] => {
    const steps = readSteps(choice, reading);
    if (!steps) return [];
    // A request for several prompts gets `n` choices for each, prompt by prompt.
    const asked = prompts[Math.floor(((choice.index ?? position) * prompts.length) / choices.length)];
    const promptIds = choice.prompt_token_ids ?? prompt_token_ids ?? asked?.promptIds;
    const promptLength = (choices.length === 1 && usage?.prompt_tokens) || undefined;
    const { echoes, ...rest } = steps;
    return [
      {
        prompt: asked?.prompt,
        promptIds,
        promptLength,
        text: choice.text ?? choice.message?.content ?? undefined,
        decoding: asked?.decoding,
        echoed: echoes ? (promptIds?.length ?? promptLength ?? Infinity) - 1 : undefined,
        served: true,
        ...rest,
      },
    ];
  });
}

function readSteps(
  { logprobs: given, token_ids }: z.output<typeof choiceSchema>,
  { source, tokenText, lifted }: Reading,
): (Pick<Generation, "tokens" | "logprobs" | "top" | "tokenIds"> & { echoes?: boolean }) | undefined {
  const values = given?.content?.map(({ logprob }) => logprob) ?? given?.token_logprobs;
  if (!given || !values?.length) return undefined;
  const written: TokenKey[] = given.content?.map(({ token }) => token) ?? given.tokens ?? token_ids ?? [];
  const table = gather(given.content?.map(({ list }) => list) ?? given.top_logprobs ?? [], lifted, source);
  const isListed = (step: number) => table.ends[step]! > table.starts[step]!;
  const top = table.starts.some((_, step) => isListed(step)) ? table : undefined;
  for (const [what, { length }] of Object.entries({ tokens: written, "top-k lists": top?.starts ?? values })) {
    if (length !== values.length) {
      throw new GoldensError(`${source} has ${values.length} logprobs but ${length} ${what}. Each step needs one.`);
    }
  }

  const tokenIds = token_ids?.length === written.length ? token_ids : undefined;
  tokenIds?.forEach((id, step) => {
    const token = written[step];
    if (typeof token === "string") tokenText[id] ||= token;
  });
  // Tokens must be of the same kind as the keys of their lists.
  const emitted = top ? written : (tokenIds ?? written);
  const numbers = values.map((value) => value ?? Number.NaN);
  // An echoed prompt opens with a token that nothing predicts.
  if (values[0] === null && !isListed(0) && typeof values[1] === "number")
    return { tokens: emitted.slice(1), logprobs: numbers.slice(1), top: top && sliceTable(top, 1), echoes: true };
  return { tokens: emitted, logprobs: numbers, top, tokenIds: emitted === tokenIds ? undefined : tokenIds };
}

function gather(lists: ListOrTicket[], lifted: Lifted | undefined, source: string): TopTable {
  function take(ticket: number, count: number): TopTable {
    const table = lifted && redeem(lifted, ticket, count);
    if (!table) throw new GoldensError(`${source} has a number where a top-k list belongs`);
    return table;
  }
  const [first] = lists;
  if (typeof first === "number" && lists.every((list, step) => list === first + step)) return take(first, lists.length);
  return tableOf(lists.map((list) => (typeof list === "number" ? listsOf(take(list, 1))[0]! : list)));
}
