import type { Pattern } from "../result.ts";

/** A part of the sentence on an error. */
export interface Clause {
  pattern: Pattern;
  text: string;
}

/** A guess at which rows are wrong. */
export interface Rule extends Clause {
  holds(row: number): boolean;
}
