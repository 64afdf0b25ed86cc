/** The steps of an MLA block. `projections` are all that lies before the cache and the kernel, and after them. */
export type InsidePart = "projections" | "cache" | "indexer" | "kernel";

/** How far one side's kernel is from float64 attention of that side's own query, cache and selection. */
export interface KernelResult {
  /** The median over rows and heads. */
  error: number;
  limit: number;
  /** The mean over rows. */
  byHead: number[];
  wrongHeads: number[];
}

interface Reading {
  value: number;
  limit: number;
}

/** The indexer's scores, as they follow from each side's own query, head weights and cached keys. */
export interface IndexerResult {
  rows: number;
  /** The median row's difference between the sides, its scale aside. */
  scores: Reading;
  /** How far the factor between the sides varies from row to row. */
  scale: Reading;
  /** The most by which a key that was left out outscores a pick. */
  goldenPicks: Reading;
  candidatePicks: Reading;
}

export interface InsideResult {
  /** Where the candidate is wrong. */
  fault: InsidePart | null;
  /** How many rows were computed in float64. */
  rows: number;
  golden: KernelResult;
  candidate: KernelResult;
  /** Set where one side's kernel is clearly nearer to float64. */
  nearer: "golden" | "candidate" | null;
  /** The median difference between the sides. Measured only where something is off. */
  query?: number;
  cache?: number;
  indexerCache?: number;
  indexer?: IndexerResult;
  /** Set where the golden holds the indexer's query in rows whose scores could not be compared. */
  unscored?: boolean;
}
