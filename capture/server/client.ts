import * as z from "zod";
import { parsePythonJson } from "../../goldens/logprobs/python-json.ts";
import { GoldensError, messageOf } from "../../harness/errors.ts";
import { printable } from "../../harness/format.ts";
import { hidden, redactor } from "../../harness/secrets.ts";
import { withTimeLimit } from "../../harness/time-limit.ts";

/** The server answered, with a status other than success. */
export class Refusal extends GoldensError {
  readonly status: number;
  /** The server's own words, without any key. */
  readonly reason: string;

  constructor(message: string, status: number, reason: string) {
    super(message);
    this.status = status;
    this.reason = reason;
  }
}

export type Client = ReturnType<typeof serverClient>;

const advice: Record<number, string> = {
  401: " Set OPENAI_API_KEY to the server's key.",
  403: " Set OPENAI_API_KEY to the server's key.",
  404: " Check the address and the model's name.",
};
const reasonSchema = z.union([
  z.object({ error: z.object({ message: z.string() }) }).transform(({ error }) => error.message),
  z.object({ message: z.string() }).transform(({ message }) => message),
]);

export function serverClient(url: string, timeoutSeconds: number, signal?: AbortSignal) {
  const root = rootOf(url);
  const key = process.env.OPENAI_API_KEY?.trim();
  const redact = redactor();
  // The redactor leaves short values alone, but a server can echo a key of any length.
  const safe = (text: string) => printable(redact(key ? text.replaceAll(key, hidden) : text).slice(0, 500));

  const send = (address: string, body: object | undefined) =>
    withTimeLimit(timeoutSeconds, signal, async (limited) => {
      try {
        const response = await fetch(address, {
          method: body ? "POST" : "GET",
          headers: { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) },
          body: body && JSON.stringify(body),
          // Prompts go to the address that the user gave, and nowhere else.
          redirect: "manual",
          signal: limited,
        });
        return { status: response.status, text: await response.text() };
      } catch (error) {
        signal?.throwIfAborted();
        if (limited.aborted) throw new GoldensError(`${address} did not answer within ${timeoutSeconds} s.`);
        const cause = messageOf((error instanceof Error && error.cause) || error) || messageOf(error);
        throw new GoldensError(`cannot reach ${address}: ${safe(cause)}. Check that the server is up.`);
      }
    });

  return {
    root,
    /** POSTs the body, or GETs where there is none. */
    async request(path: string, body?: object): Promise<unknown> {
      const address = root + path;
      const { status, text } = await send(address, body);
      if (status < 300) return parsePythonJson(text, `the answer of ${address}`);
      const reason = safe(reasonIn(text)).replace(/[.\s]*$/, "");
      throw new Refusal(
        `${address} answered ${status}${reason && `: ${reason}`}.${advice[status] ?? ""}`,
        status,
        reason,
      );
    },
  };
}

/** The server's address, without `/v1`. */
function rootOf(url: string): string {
  const parsed = URL.canParse(url) ? new URL(url) : undefined;
  if (parsed?.username || parsed?.password || parsed?.search) {
    throw new GoldensError("the server's address holds credentials or a query. Put a key in OPENAI_API_KEY instead.");
  }
  if (!parsed || !/^https?:$/.test(parsed.protocol)) {
    throw new GoldensError("the server's address must start with http:// or https://, as in http://127.0.0.1:8000.");
  }
  return parsed.origin + parsed.pathname.replace(/(\/v1(\/(chat\/)?completions)?)?\/?$/, "");
}

function reasonIn(text: string): string {
  try {
    return reasonSchema.parse(JSON.parse(text));
  } catch {
    return text;
  }
}
