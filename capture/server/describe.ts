import pMap from "p-map";
import * as z from "zod";
import type { Generation } from "../../goldens/logprobs/generation.ts";
import { listsOf } from "../../goldens/logprobs/top-table.ts";
import { GoldensError } from "../../harness/errors.ts";
import { printable, someOf } from "../../harness/format.ts";
import { parseWith } from "../../harness/parse.ts";
import { type Client, Refusal } from "./client.ts";

const modelsSchema = z.object({ data: z.array(z.object({ id: z.string() })) });
const requestsAtOnce = 16;

export async function onlyModel(client: Client): Promise<string> {
  const { data } = parseWith(
    modelsSchema,
    await client.request("/v1/models"),
    `the answer of ${client.root}/v1/models`,
  );
  if (data.length === 1) return data[0]!.id;
  const names = printable(someOf(data.map(({ id }) => id)));
  throw new GoldensError(
    `${client.root} serves ${data.length} models${names && ` (${names})`}. Name one with --model.`,
  );
}

export async function serverVersion(client: Client): Promise<string | undefined> {
  return z.object({ version: z.string() }).safeParse(await ifOffered(client.request("/version"))).data?.version;
}

/** Adds the text of every token id in the generations, where the server can tell it. */
export async function addTokenText(
  client: Client,
  model: string,
  generations: Generation[],
  tokenText: Record<number, string>,
): Promise<void> {
  const decode = async (tokens: number[]) => {
    const answer = await ifOffered(client.request("/detokenize", { model, tokens }));
    return z.object({ prompt: z.string() }).safeParse(answer).data?.prompt;
  };
  const keys = generations.flatMap(({ tokens, top }) =>
    [tokens, ...listsOf(top).map((list) => Array.from(list.keys))].flat(),
  );
  const ids = [...new Set(keys)].filter((key) => typeof key === "number").filter((id) => !(id in tokenText));
  // SentencePiece drops the space that opens a text, so each token is decoded after another.
  const anchor = ids[0];
  const prefix = anchor === undefined ? undefined : await decode([anchor]);
  if (anchor === undefined || prefix === undefined) return;
  const whole = !prefix.includes("\uFFFD");
  const addText = async (id: number) => {
    const after = whole ? await decode([anchor, id]) : undefined;
    const text = after?.startsWith(prefix) ? after.slice(prefix.length) : await decode([id]);
    if (text !== undefined) tokenText[id] = text;
  };
  await pMap(ids, addText, { concurrency: requestsAtOnce });
}

/** These endpoints are vLLM's own: another server refuses them. */
function ifOffered(answer: Promise<unknown>): Promise<unknown> {
  return answer.catch((error) => (error instanceof Refusal ? undefined : Promise.reject(error)));
}
