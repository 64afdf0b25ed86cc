import type { Generation, TokenKey, TopTable } from "../../goldens/logprobs/generation.ts";
import { mirror } from "../../goldens/logprobs/top-table.ts";
import { GoldensError } from "../../harness/errors.ts";

export type Vocabulary = ReturnType<typeof sharedVocabulary>;

/** Where all runs have ids, an id below this is its own slot: a look-up would mostly miss the cache. */
const plainIds = 2 ** 20;

/** Whether a slot may stand for several tokens, or for one that the other run names differently. */
export function isAmbiguous(slot: number): boolean {
  return slot < 0;
}

/** Gives each token of two runs one number, its slot, whether it came as an id or as text. */
export function sharedVocabulary(generations: Generation[], tokenText: Record<number, string>) {
  const byText = generations.some(({ tokens }) => typeof tokens[0] === "string");
  if (byText) requireText(generations, tokenText);
  const keys: TokenKey[] = [];
  const slots = new Map<TokenKey, number>();
  // Holds 0 for a token not yet met.
  const slotsById = new Int32Array(byText ? plainIds : 0);
  const slotsBySpelling = new Map<TokenKey[], Int32Array>();

  function intern(key: TokenKey): number {
    let slot = slots.get(key);
    if (slot === undefined) {
      // Parts of a character and special tokens all decode to nothing or to U+FFFD.
      const ambiguous = typeof key === "number" ? byText : key === "" || key.includes("\uFFFD");
      slot = (plainIds + keys.push(key) - 1) * (ambiguous ? -1 : 1);
      slots.set(key, slot);
    }
    return slot;
  }

  function slotOf(key: TokenKey): number {
    if (typeof key === "string") return intern(key);
    if (!(key >= 0 && key < plainIds)) return intern(byText ? (tokenText[key] ?? key) : key);
    if (!byText) return key;
    slotsById[key] ||= intern(tokenText[key] ?? key);
    return slotsById[key];
  }

  /** Writes the slots of one step's entries. In a loop of their own, the look-ups wait for memory together. */
  function translate({ starts, ends, codes, spellings }: TopTable, step: number, into: Int32Array): void {
    if (!slotsBySpelling.has(spellings)) slotsBySpelling.set(spellings, new Int32Array(spellings.map(slotOf)));
    const spelled = slotsBySpelling.get(spellings)!;
    for (let from = starts[step]!, end = ends[step]!, to = 0; from < end; from++, to++) {
      const code = codes[from]!;
      into[to] = code >= -1 ? slotOf(code) : (spelled[mirror(code)] ?? slotOf(""));
    }
  }

  function textOf(slot: number): string {
    const key = keys[Math.abs(slot) - plainIds] ?? slot;
    return typeof key === "string" ? key : (tokenText[key] ?? `token_id:${key}`);
  }

  return { slotOf, translate, textOf };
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
