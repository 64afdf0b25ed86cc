import type { Generation, TokenKey, TopTable } from "../../goldens/logprobs/generation.ts";
import { tableOf } from "../../goldens/logprobs/top-table.ts";
import { GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import { pairPrompts } from "../align/pair-prompts.ts";
import { checkOrder } from "./order.ts";
import { isAmbiguous, sharedVocabulary, type Vocabulary } from "./vocabulary.ts";

/** A generation with its lists in the one form that is measured. */
export interface Side extends Generation {
  top: TopTable | undefined;
}

export interface AlignedPrompt {
  golden: Side;
  candidate: Side | undefined;
  /** How many steps, from the first, had the same context on both sides. */
  steps: number;
  forkStep: number | null;
}

export function alignTokens(golden: Generation[], candidate: Generation[], tokenText: Record<number, string>) {
  const partners = pairPrompts(golden, candidate);
  const paired = partners.filter(Boolean).length;
  if (paired === 0) {
    const names = new Set(candidate.map(({ name }) => name));
    const namesake = golden.find(({ name }) => names.has(name));
    throw new GoldensError(
      `the runs share no prompt: the golden has ${namesOf(golden)} and the candidate ${namesOf(candidate)}. ` +
        (namesake ? `Both have "${namesake.name}", but with other text, token ids or length. ` : "") +
        "Prompts pair by token ids, else by text, else by name. Record both with the same prompts and tokenizer.",
    );
  }
  checkOrder(golden, partners, candidate);
  const vocabulary = sharedVocabulary([...golden, ...candidate], tokenText);
  const prompts = partners.map((partner, index) =>
    alignPrompt(sideOf(golden[index]!), partner && sideOf(partner), vocabulary),
  );
  // `extraPrompts` counts the candidate's prompts that the golden lacks.
  return { prompts, extraPrompts: candidate.length - paired, vocabulary };
}

function sideOf(generation: Generation): Side {
  // A spread gives its copies many shapes in V8, and each new one throws the compiled loops away.
  return Object.assign({}, generation, { top: generation.top && tableOf(generation.top) });
}

function alignPrompt(golden: Side, candidate: Side | undefined, vocabulary: Vocabulary): AlignedPrompt {
  if (!candidate) return { golden, candidate, steps: 0, forkStep: null };
  const { slotOf } = vocabulary;
  const length = Math.min(golden.tokens.length, candidate.tokens.length);
  const areSame = (ours: TokenKey, theirs: TokenKey) => ours === theirs || slotOf(ours) === slotOf(theirs);
  let step = 0;
  while (step < length && areSame(golden.tokens[step]!, candidate.tokens[step]!)) step++;
  if (step === length) return { golden, candidate, steps: length, forkStep: null };
  // A fork inside a character shows in the text only at the character's last token.
  while (step > 0 && isAmbiguous(slotOf(golden.tokens[step - 1]!))) step--;
  return { golden, candidate, steps: step + 1, forkStep: step };
}

function namesOf(generations: Generation[]): string {
  const names = generations.slice(0, 3).map(({ name }) => name);
  if (generations.length > names.length) names.push("...");
  return count(generations.length, "prompt") + (names.length > 0 ? ` (${names.join(", ")})` : "");
}
