import type { TokenKey, TopLogprobs } from "../../goldens/logprobs/generation.ts";
import type { Unnamed } from "../../goldens/logprobs/response.ts";
import { listsOf } from "../../goldens/logprobs/top-table.ts";

/** A server that forks at every step would otherwise generate the whole rest each time. */
const stepsPerRestart = 32;

/**
 * A server cannot be forced, but it can be restarted on the golden's tokens wherever it leaves them. Every step then
 * has the golden's context, and all but the first after a restart are real decode steps.
 */
export async function follow(
  first: Unnamed & { promptIds: number[] },
  forced: number[],
  complete: (prompt: number[], steps: number) => Promise<Unnamed>,
): Promise<Unnamed> {
  const choices: TokenKey[] = [];
  const logprobs: number[] = [];
  const top: TopLogprobs[] = [];
  for (let part: Unnamed = first; ; ) {
    const lists = listsOf(part.top);
    for (const [step, choice] of part.tokens.slice(0, forced.length - choices.length).entries()) {
      const token = forced[choices.length]!;
      const list = lists[step] ?? { keys: [choice], logprobs: [part.logprobs[step]!] };
      choices.push(choice);
      top.push(list);
      // Minus infinity stands for a token below the list, as the server's own floor does.
      logprobs.push(
        choice === token ? part.logprobs[step]! : (list.logprobs[Array.from(list.keys).indexOf(token)] ?? -Infinity),
      );
      if (choice !== token) break;
    }
    const left = forced.length - choices.length;
    if (left === 0) return { prompt: first.prompt, promptIds: first.promptIds, tokens: forced, logprobs, top, choices };
    part = await complete([...first.promptIds, ...forced.slice(0, choices.length)], Math.min(left, stepsPerRestart));
  }
}
