import { readResponse, type Unnamed } from "../../goldens/logprobs/response.ts";
import { GoldensError } from "../../harness/errors.ts";
import { type Client, Refusal } from "./client.ts";

/** Requests with one `salt` may share cached KV; others never do. */
export type Complete = (prompt: string | number[], steps: number, salt: string) => Promise<Unnamed>;

interface Settings {
  model: string;
  topK: number;
  tokenText: Record<number, string>;
  onNotice?: (notice: string) => void;
}

/** Not part of OpenAI's API. vLLM and SGLang ignore those that they do not know. */
const extensions = {
  ignore_eos: true,
  repetition_penalty: 1,
  return_token_ids: true,
  return_tokens_as_token_ids: true,
};
const statedCap = /logprobs.*?(?:max allowed:|less than or equal to|at most|<=)\s*(\d+)/is;

/** Makes a function for greedy completions that learns, from the first refusals, what the server accepts. */
export function completer(client: Client, { model, topK, tokenText, onNotice }: Settings): Complete {
  let logprobs = topK;
  let extended = true;

  function adapt(error: unknown): boolean {
    if (!(error instanceof Refusal) || (error.status !== 400 && error.status !== 422)) return false;
    const cap = Number(statedCap.exec(error.reason)?.[1]);
    if (cap < logprobs) {
      onNotice?.(`the server allows only the top ${cap} logprobs, not ${topK}; vLLM's --max-logprobs raises that`);
      logprobs = cap;
      return true;
    }
    if (!extended || ![...Object.keys(extensions), "cache_salt"].some((name) => error.reason.includes(name)))
      return false;
    onNotice?.(
      "the server refuses vLLM's request fields, so tokens are recorded as text and a generation may end early",
    );
    extended = false;
    return true;
  }

  return async function complete(prompt, steps, salt) {
    const plain = { model, prompt, max_tokens: steps, temperature: 0, logprobs };
    let answer: unknown;
    try {
      answer = await client.request(
        "/v1/completions",
        extended ? { ...plain, ...extensions, cache_salt: salt } : plain,
      );
    } catch (error) {
      if (adapt(error)) return complete(prompt, steps, salt);
      throw error;
    }
    const source = `the answer of ${client.root}/v1/completions`;
    const prompts = [typeof prompt === "string" ? { prompt } : { promptIds: prompt }];
    const [generation] = readResponse(answer, { source, prompts, tokenText });
    if (!generation?.tokens.length)
      throw new GoldensError(`${source} holds no logprobs. The server must support them.`);
    return generation;
  };
}
