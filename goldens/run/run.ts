import type { Generation } from "../logprobs/generation.ts";
import type { Tensor } from "../tensor/tensor.ts";

export type Site = "attn" | "moe" | "mlp";

export interface BlockId {
  layer: number;
  site: Site;
}

/** One prompt. Rows at positions from `promptLength` on come from decode steps. */
export interface Case {
  name: string;
  promptIds?: number[];
  promptLength: number;
}

/** Rows of one case: entry `i` of the tensor's first axis belongs to `positions[i]`. */
export interface Rows {
  /** An index into the run's cases. */
  case: number;
  positions: Int32Array;
  tensor: Tensor;
}

/** What a block's rows can be. `docs/format.md` describes each. */
export type Role = "input" | "output" | "expertIds" | "expertWeights" | "routerLogits" | "selection";

export interface Block extends BlockId {
  rows: Partial<Record<Role, Rows[]>>;
  /** Tensors in another tool's dump that play no known role, by the dump's own keys. */
  others?: Record<string, Rows[]>;
}

/** A capture of ours, or another tool's files read as one. */
export interface Run {
  location: string;
  /** What it was read as, such as "dump folder". */
  kind: string;
  cases: Case[];
  generations: Generation[];
  /** Text by token id, where known. */
  tokenText?: Record<number, string>;
  blocks: BlockId[];
  /** Touches only that block's files. */
  readBlock(id: BlockId): Promise<Block>;
  /** Named tensors that belong to no block: the content of a loose tensor file. */
  tensors?: Map<string, Tensor>;
  /** What a report should say about how the run was read. */
  notes: string[];
}
