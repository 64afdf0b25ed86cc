import type { Generation } from "../../goldens/logprobs/generation.ts";
import { groupBy } from "../../harness/group.ts";

type Prompted = Pick<Generation, "name" | "prompt" | "promptIds" | "promptLength">;
type Identity = (generation: Prompted) => string | undefined;

/** From the surest sign of one prompt to the weakest. */
const identities: Identity[] = [({ promptIds }) => promptIds?.join(), ({ prompt }) => prompt, ({ name }) => name];

/** The candidate's prompt for each of the golden's. Repeats of a prompt pair by name, or else in order. */
export function pairPrompts<Own extends Prompted>(golden: Prompted[], candidate: Own[]): (Own | undefined)[] {
  const partners: (Own | undefined)[] = golden.map(() => undefined);
  const free = new Set(candidate);

  function pairBy(identity: Identity, surer: Identity[]): void {
    if (free.size === 0) return;
    const waiting = groupBy([...free].reverse(), identity);
    waiting.delete(undefined);
    golden.forEach((generation, index) => {
      const queue = partners[index] ? undefined : waiting.get(identity(generation));
      const next = queue?.at(-1);
      if (!next || contradict(generation, next, surer)) return;
      partners[index] = queue?.pop();
      free.delete(next);
    });
  }

  identities.forEach((identity, rank) => {
    const surer = identities.slice(0, rank);
    pairBy((generation) => identity(generation)?.concat("\0", generation.name), surer);
    pairBy(identity, surer);
  });
  return partners;
}

/** Two runs that both hold a surer sign and did not pair by it had other prompts, whatever their names. */
function contradict(golden: Prompted, candidate: Prompted, surer: Identity[]): boolean {
  const [a, b] = [golden, candidate].map(({ promptIds, promptLength }) => promptIds?.length ?? promptLength);
  if (a !== undefined && b !== undefined && a !== b) return true;
  return surer.some((identity) => identity(golden) !== undefined && identity(candidate) !== undefined);
}
