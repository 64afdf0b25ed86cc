// Where the rows of a dump's calls lie in its cases.
import type { Case } from "./case.ts";

/** What a block's file says of its call. */
export interface CallRows {
  call: number;
  rows: number;
  positions?: Int32Array;
}

/** Consecutive rows of one call that belong to one prompt. Prompts are numbered in the order in which they begin. */
export interface Segment {
  prompt: number;
  /** The first of the rows. */
  from: number;
  positions: Int32Array;
}

export interface CallLayout {
  positions: Int32Array;
  segments: Segment[];
}

/** Which case and position each row of each call is. */
export interface Layout {
  calls: Map<number, CallLayout>;
  cases: Case[];
  /** By the number of a tracked prompt. */
  caseOf: number[];
  /** Whether rows at the end of a call were set aside that may have been real. */
  guessedPadding: boolean;
  notes: string[];
}
