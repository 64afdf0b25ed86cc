import type { Figures } from "../analyse/figures.ts";

export const severities = ["high", "medium", "low", "info"] as const;

export interface Finding {
  id: string;
  severity: (typeof severities)[number];
  /** What was measured. */
  summary: string;
  advice: string;
  /** The time at stake, which ranks findings of one severity. */
  costUs: number;
}

/** A rule speaks only from the figures that it is given, and is silent where they show nothing. */
export type Rule = (figures: Figures) => Finding | undefined;
