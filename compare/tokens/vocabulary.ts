import type { Generation, TokenKey } from "../../goldens/logprobs/generation.ts";
import { GoldensError } from "../../harness/errors.ts";

/** Numbers the tokens of two runs from 0, so that a token has one slot whether it came as an id or as text. */
export interface Vocabulary {
  slotOf(key: TokenKey): number;
  textOf(slot: number): string;
  /** Per slot: whether it may stand for several tokens, or for one that the other run names differently. */
  ambiguous: boolean[];
}

const tabledIds = 2 ** 20;

export function sharedVocabulary(generations: Generation[], tokenText: Record<number, string>): Vocabulary {
  const byText = generations.some(({ tokens }) => typeof tokens[0] === "string");
  if (byText) requireText(generations, tokenText);
  const keys: TokenKey[] = [];
  const ambiguous: boolean[] = [];
  const slots = new Map<TokenKey, number>();
  const slotsById = new Int32Array(tabledIds);

  function intern(given: TokenKey): number {
    const key = byText && typeof given === "number" ? (tokenText[given] ?? given) : given;
    let slot = slots.get(key);
    if (slot === undefined) {
      slot = keys.push(key) - 1;
      slots.set(key, slot);
      // Parts of a character and special tokens all decode to nothing or to U+FFFD.
      ambiguous.push(typeof key === "number" ? byText : key === "" || key.includes("\uFFFD"));
    }
    return slot;
  }

  return {
    ambiguous,
    slotOf(key) {
      if (typeof key !== "number" || !(key >= 0 && key < tabledIds)) return intern(key);
      slotsById[key] ||= intern(key) + 1;
      return slotsById[key] - 1;
    },
    textOf(slot) {
      const key = keys[slot]!;
      return typeof key === "string" ? key : (tokenText[key] ?? `token_id:${key}`);
    },
  };
}

function requireText(generations: Generation[], tokenText: Record<number, string>): void {
  const withIds = generations.filter(({ tokens }) => typeof tokens[0] === "number");
  if (withIds.length > 0 && !withIds.some(({ tokens }) => tokens.some((id) => id in tokenText))) {
    throw new GoldensError(
      "one run names tokens by id and the other by text, and neither says which text an id has. " +
        "Record both with ids: vLLM's server takes return_tokens_as_token_ids.",
    );
  }
}
