import type { ProvenanceChange } from "../../harness/provenance.ts";
import type { Commit, Status } from "../ledger/result.ts";

export interface Drift {
  /** `fail`: the newest result fails, or something became worse and has stayed so. */
  verdict: "pass" | "fail" | "inconclusive";
  summary: string;
  repository: string;
  branch: string;
  device: string;
  /** One for each stored result, oldest first. */
  points: Point[];
  series: Series[];
  /** The onset of a failure comes first, then what still does harm, and then the newest. */
  events: DriftEvent[];
  notes: string[];
}

export interface Point extends Commit {
  status: Status;
  summary: string;
  /** The first block that was wrong by itself. */
  origin: string | null;
}

export interface Series {
  name: string;
  kind: "error" | "benchmark";
  unit: string;
  better: "higher" | "lower";
  /** One for each point: null where it was not measured, and Infinity where it was not finite. */
  values: (number | null)[];
  /** An error's newest limit. */
  limit?: number;
}

/** Series that changed together, after the point `from` and by the point `to`. */
export interface DriftEvent {
  kind: "step" | "creep";
  from: number;
  to: number;
  /** How many commits that range holds, measured or not. */
  commits: number;
  /** The gravest first. */
  moves: Move[];
  provenance: ProvenanceChange[];
}

export interface Move {
  /** An index into the drift's series. */
  series: number;
  before: number;
  after: number;
  /** An error's limit at the point where the move ends. */
  limit?: number;
  /** `fails`: from here on, the block fails its comparison. */
  effect: "fails" | "worse" | "worse, since undone" | "better";
}
