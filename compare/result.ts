import type { BlockId } from "../goldens/run/run.ts";
import type { ProvenanceChange } from "../harness/provenance.ts";
import type { InsideResult } from "./attention/result.ts";
import type { TokenResult } from "./tokens/result.ts";

export type Verdict = "pass" | "fail" | "inconclusive";

/** `inherits`: it differs, but only as its input does. `missing`: the candidate lacks it. `waived`: only a waiver lets it pass. */
export type Status = Verdict | "inherits" | "missing" | "waived";

/** `input` is what arrived at a block: the work of the norm before it, the embedding or a pipeline hand-off. */
export type Part = "input" | "output";

export type Pattern =
  | "nan"
  | "zero"
  | "gain"
  | "columns"
  | "permuted-columns"
  | "lost-precision"
  | "repeats"
  | "not-repeatable"
  | "ranks"
  | "routing"
  | "selection"
  | "heads"
  | "golden-at-fault"
  | "every-row"
  | "one-row"
  | "experts"
  | "expert-load"
  | "batched"
  | "compiled"
  | "onset"
  | "range"
  | "period"
  | "phase"
  | "cases"
  | "scattered";

export interface Limit {
  value: number;
  /** Where it came from, in words. */
  source: string;
}

/** What is wrong with one block, or one loose tensor. */
export interface Finding {
  verdict: Exclude<Verdict, "pass">;
  /** Such as "layer 12 moe". */
  place: string;
  block?: BlockId & { part: Part };
  /** What the error looks like, in one sentence. */
  message: string;
  patterns: Pattern[];
  /** The measure that passed its limit. All are fractions. */
  evidence?: {
    measure: string;
    value: number;
    limit: Limit;
    /** Set where it takes other layers to show that this is a fault. */
    withOtherLayers?: boolean;
  };
  rows?: WrongRows;
  /** The module before the block, or in its indexer or router, that is wrong by itself. Such as "layer 3 input_layernorm". */
  module?: string;
}

/** The rows that a finding's message names. */
export interface WrongRows {
  count: number;
  /** The case that holds the most of them. */
  case: string;
  /** Their median error. Absent where they are not finite. */
  error?: number;
  /** The same for the rows that are right. */
  others?: { count: number; error: number };
}

/** One fault, which several layers may share. It has the fields of its first layer's finding. */
export interface Cause extends Finding {
  block: BlockId & { part: Part };
  /** Every layer that fails alike at this site and part. */
  layers: number[];
  /** The range of `rows.error` over those layers. */
  errors?: { least: number; most: number };
  /** A finding with the commonest patterns, where the first layer's are others. */
  usual?: Finding;
  /** A command that shows it again, in the first layer where it is plain. */
  reproducer?: string;
}

/** A row's error is the length of its difference over its length in the golden. */
export interface TensorResult {
  status: Status;
  rows: number;
  /** Rows with different inputs. Only these count as separate evidence. */
  distinctRows: number;
  /** Rows left out of the arithmetic because a near-tie sent them to other experts. */
  setAside: number;
  /** The median row's error. */
  error: number;
  limit: Limit;
  worst: { error: number; case: string; position: number } | null;
  rowLimit: number;
  /** The candidate's size over the golden's. */
  gain: number;
  /** How far from 1 the gain of all rows may be. */
  gainLimit: number;
}

export interface ChoiceResult {
  kind: "routing" | "selection";
  /** For routing, the share of distinct rows with other experts. For selection, the mean share of other tokens. */
  differing: number;
  limit: number;
  /** Set where most rows name other experts and still give the same output, as when the experts are numbered otherwise. */
  renumbered?: boolean;
  /** Whether either side's expert ids were recomputed from the gate, because its kernel hides them. */
  recomputed?: boolean;
}

/** A block's difference over its dithered copies, in fractions of a row's length. */
export interface CopyResult {
  /** The part that is the same in every copy, as a fault is. */
  repeating: number;
  /** The part that is not, as rounding. */
  noise: number;
  /** For the repeating part. */
  limit: Limit;
  /** The smallest repeating error that would fail amid this noise, in this block alone. */
  floor: number;
  /** The same, for an error that all compared blocks of its kind share. */
  sharedFloor?: number;
}

export interface BlockResult extends BlockId {
  status: Status;
  /** Whether both runs fed it the same input. */
  pinned: boolean;
  /** Set where these figures are the compiled engine's, because it did worse than the eager one. */
  compiled?: boolean;
  /** Where it is not pinned: the median error of its input. */
  inputError?: number;
  arrival?: TensorResult;
  output?: TensorResult;
  /** A dump's other floating-point tensors, by key. */
  others?: Record<string, TensorResult>;
  choices?: ChoiceResult;
  copies?: CopyResult;
  /** Only in a deep attention block. */
  inside?: InsideResult;
  /** The worst output error in equal stretches of all cases' positions, laid end to end. Null where no row is. */
  byPosition?: (number | null)[];
  /** The mean output error of the rows routed to each expert. Null where none is. */
  byExpert?: (number | null)[];
}

/** A part of what the golden holds that was not compared. */
export interface AccountEntry {
  /** `left out`: by the user's option. `set aside`: on evidence that it hides no fault. `unchecked`: no pass. */
  state: "left out" | "set aside" | "unchecked";
  what: string;
  /** Only where it is unchecked. */
  why?: string;
  block?: BlockId;
  /** A command that gets past it. */
  next?: string;
}

export interface Coverage {
  blocks: { checked: number; total: number };
  /** Over all MoE blocks: experts that some compared row reached. */
  experts?: { checked: number; total: number };
  cases: { checked: number; total: number };
  /** The smallest gain error in any one block that would have failed, as a fraction. */
  smallestGain?: number;
  /** The smallest repeating error that would have failed: in any one block of a kind, and in all of them. */
  smallestError?: { kind: "attention" | "feed-forward"; alone: number; shared: number }[];
  /** Whether nothing is unchecked, and every compared row of every block is equal. */
  identical: boolean;
  /** What this comparison says nothing about. */
  gaps: string[];
}

/** What became of one of the config's waivers. */
export interface WaiverResult {
  place: string;
  /** `exceeded`: the difference is beyond its bound. `refused`: the fault is of a kind that is never waived. */
  state: "applied" | "unused" | "exceeded" | "expired" | "refused";
  /** Why it is in that state. */
  message: string;
  reason: string;
  bound: number;
  expires: string;
  /** The failures that it kept from the verdict. */
  findings: Finding[];
}

export interface RunSummary {
  location: string;
  kind: string;
  provenance: Record<string, string>;
}

export interface Comparison {
  verdict: Verdict;
  /** One line. */
  summary: string;
  /** The first block that is wrong by itself; null where no block is to blame. */
  origin: (BlockId & { part: Part }) | null;
  /** The failures of blocks, grouped by fault. The first starts at `origin`. */
  causes: Cause[];
  /** Failures in the order of a forward pass, then what is inconclusive. */
  findings: Finding[];
  waivers?: WaiverResult[];
  blocks: BlockResult[];
  /** Where two loose tensor files were compared. */
  tensors?: Record<string, TensorResult>;
  tokens?: TokenResult;
  /** The candidate's token pass in production mode. */
  production?: TokenResult;
  /** Set where the runs' weights were rounded differently: the coarser side's format. */
  requantized?: "8-bit" | "4-bit";
  /** The cases that `byPosition` runs over. */
  cases: { name: string; positions: number }[];
  /** All that the golden holds and that is not in this list was compared. */
  account: AccountEntry[];
  coverage: Coverage;
  notes: string[];
  /** Commands that take the work further. */
  next: string[];
  golden: RunSummary;
  candidate: RunSummary;
  provenance: ProvenanceChange[];
}
