import type { BlockId, Run } from "../../goldens/run/run.ts";
import type { BlockComparison } from "../compare-blocks.ts";
import type { Overrides } from "../judge/limits.ts";
import type { AccountEntry, Comparison } from "../result.ts";

/** What the user asked to leave out of a comparison. */
export interface Scope {
  /** Judges only the blocks of these layers, and no tokens. */
  layers?: number[];
  /** Judges only these of the golden's cases. */
  cases?: string[];
  /** Judges tokens and logprobs alone, where the golden has blocks too. */
  tokensOnly?: boolean;
  /** Judges all blocks, and no tokens. */
  blocksOnly?: boolean;
  /** Accepts a candidate whose top-k lists have only so many entries. */
  topK?: number;
  /** `false` leaves out the inside of the golden's deep layers. */
  deep?: boolean;
  /** `false` leaves out production mode: the compiled model's tokens and blocks. */
  production?: boolean;
}

/** The two runs, and all that came of comparing them. */
export interface Compared extends BlockComparison, Pick<Comparison, "tokens" | "production" | "tensors"> {
  golden: Run;
  candidate: Run;
  scope: Scope & Overrides;
  /** The loose tensors whose rows were put in the golden's order. */
  reordered?: string[];
  /** The same for the blocks of the compiled engine. */
  compiled?: Compared;
}

export const leftOut = (what: string): AccountEntry => ({ state: "left out", what });

export const setAside = (what: string): AccountEntry => ({ state: "set aside", what });

export function unchecked(what: string, why: string, more: { next?: string; block?: BlockId } = {}): AccountEntry {
  return { state: "unchecked", what, why, ...more };
}

/** The entries whose condition held. */
export function those(...entries: (AccountEntry | false | 0 | "" | undefined)[]): AccountEntry[] {
  return entries.filter((entry) => typeof entry === "object");
}
