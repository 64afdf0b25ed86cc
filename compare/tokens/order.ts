import type { Generation } from "../../goldens/logprobs/generation.ts";
import { GoldensError } from "../../harness/errors.ts";
import { groupBy } from "../../harness/group.ts";
import { tokens as policy } from "../judge/policy.ts";
import { quoted } from "./checks/sentence.ts";

const opening = (generation: Generation | undefined) => generation?.tokens.slice(0, policy.order.opening).join("\0");
function sharedSteps({ tokens }: Generation, other: Generation | undefined): number {
  const fork = tokens.findIndex((token, step) => token !== other?.tokens[step]);
  return fork < 0 ? tokens.length : fork;
}

const isBare = ({ prompt, promptIds }: Generation) => prompt === undefined && promptIds === undefined;

/** Clients save responses as they come in. Without their prompts, those in another order would look like a fault. */
export function checkOrder(golden: Generation[], partners: (Generation | undefined)[], candidate: Generation[]): void {
  if (!golden.some(isBare) && !candidate.some(isBare)) return;
  const isAlike = (at: number) => opening(golden[at]) === opening(partners[at]);
  const settled = new Set(partners.filter((_, at) => isAlike(at)));
  const strays = groupBy(
    candidate.filter((own) => !settled.has(own) && own.tokens.length > 2),
    opening,
  );
  for (const [at, own] of golden.entries()) {
    const other = isAlike(at) ? undefined : strays.get(opening(own))?.[0];
    // Two answers with one opening can each fork at a near-tie into the other's next token.
    const resembles =
      other &&
      sharedSteps(own, other) >= Math.min(own.tokens.length, sharedSteps(own, partners[at]) + policy.order.further);
    if (resembles && (isBare(own) || isBare(other)))
      throw new GoldensError(
        `the responses hold no prompts, so they pair by name and order, and those differ: the golden's ${quoted(own.name)} reads like the candidate's ${quoted(other.name)}. Save each as {request, response}, or both runs in one order.`,
      );
  }
}
