import { randomUUID } from "node:crypto";
import type { Generation } from "../../goldens/logprobs/generation.ts";
import { GoldensError } from "../../harness/errors.ts";
import { estimator, type JobOptions } from "../../harness/job.ts";
import { serverClient } from "./client.ts";
import { type Complete, completer } from "./complete.ts";
import { addTokenText, onlyModel, serverVersion } from "./describe.ts";
import { follow } from "./follow.ts";

export interface ServerPrompt {
  name: string;
  prompt: string | number[];
  steps: number;
  /** A golden's token ids to follow. Their number replaces `steps`. */
  forced?: number[];
}

interface ServerOptions extends JobOptions {
  /** With or without `/v1`. */
  url: string;
  /** By default the one model that the server lists. */
  model?: string;
  prompts: ServerPrompt[];
  /** Lowered to the server's cap. */
  topK: number;
  /** For one request. The default is also the longest that Node's fetch waits. */
  timeoutSeconds?: number;
}

/** Records greedy tokens and logprobs from an OpenAI-compatible server. The key comes from `OPENAI_API_KEY`. */
export async function generateFromServer(options: ServerOptions) {
  const { url, prompts, topK, timeoutSeconds = 300, signal, onProgress, onNotice } = options;
  const client = serverClient(url, timeoutSeconds, signal);
  const model = options.model ?? (await onlyModel(client));
  const tokenText: Record<number, string> = {};
  const complete = completer(client, { model, topK, tokenText, onNotice });

  const generations: Generation[] = [];
  const left = estimator();
  // One at a time, because the batch that a request lands in changes its rounding.
  for (const prompt of prompts) {
    onProgress?.(`prompt ${generations.length + 1} of ${prompts.length}: ${prompt.name}`, {
      secondsLeft: left(generations.length, prompts.length),
    });
    generations.push(
      await generate(prompt, complete).catch((error: unknown) => {
        signal?.throwIfAborted();
        throw error instanceof GoldensError ? new GoldensError(`prompt ${prompt.name}: ${error.message}`) : error;
      }),
    );
  }
  if (prompts.some(({ forced }, index) => forced && !generations[index]!.choices)) {
    onNotice?.("the server gives no token ids, so it ran freely: steps after a fork cannot be compared");
  }
  onProgress?.("reading the tokens' text");
  await addTokenText(client, model, generations, tokenText);
  return { generations, tokenText, model, version: await serverVersion(client) };
}

async function generate({ name, prompt, steps, forced }: ServerPrompt, complete: Complete): Promise<Generation> {
  const salt = randomUUID();
  const first = await complete(prompt, forced?.length ?? steps, salt);
  const { promptIds, tokens } = first;
  if (!forced || !promptIds || typeof tokens[0] !== "number") return { name, ...first };
  return { name, ...(await follow({ ...first, promptIds }, forced, (ids, count) => complete(ids, count, salt))) };
}
