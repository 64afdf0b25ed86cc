import type { Export } from "../export/export.ts";
import type { Value } from "../formats/value.ts";
import type { Generation } from "../logprobs/generation.ts";
import type { BlockFacts, Manifest } from "../run-folder/manifest.ts";
import type { Tensor } from "../tensor/tensor.ts";
import type { CallRows, Layout } from "./call-layout.ts";
import type { Case } from "./case.ts";

export type { Case };

/** `head` is the final norm and the logits. Its layer is the model's number of layers. */
export type Site = "attn" | "moe" | "mlp" | "head";

export interface BlockId {
  layer: number;
  site: Site;
  /** From 2, where a layer has several blocks of one site. The one with a usual name, such as `self_attn`, is first. */
  nth?: number;
}

/** Rows of one case: entry `i` of the tensor's first axis belongs to `positions[i]`. */
export interface Rows {
  /** An index into the run's cases. */
  case: number;
  positions: Int32Array;
  tensor: Tensor;
  /** Set where the one row is a dump's tensor for a whole call, such as a cache or a weight. */
  ofCall?: boolean;
}

/** What a block's rows can be. `docs/format.md` describes each. */
export const roles = [
  "input",
  "output",
  "outputSketch",
  "arrival",
  "arrivalSketch",
  "expertIds",
  "expertWeights",
  "routerLogits",
  "routingMargin",
  "selection",
  "choiceDigest",
  "bankInput",
  "bankOutput",
  "bankExpertIds",
  "query",
  "kernelOutput",
  "kernelSelection",
  "mhaQuery",
  "mhaOutput",
  "valueWeights",
  "kvInput",
  "kvPages",
  "indexerPages",
  "indexerQuery",
  "indexerWeights",
] as const;

export type Role = (typeof roles)[number];

/** Engines differ in what they show of routing and selection, and the block's output shows what came of either. */
export const choiceRoles = ["expertIds", "expertWeights", "routerLogits", "selection", "choiceDigest"] as const;

export interface Block extends BlockId {
  rows: Partial<Record<Role, Rows[]>>;
  /** Tensors in another tool's dump that play no known role, by the dump's own keys. */
  others?: Record<string, Rows[]>;
  /** Sketches of what single modules before it or in it got and gave, by their stored names. */
  watched?: Record<string, Rows[]>;
  /** Only in a capture of ours. */
  facts?: BlockFacts;
  /** The sketches of its output in the manifest's copies, one copy after another. */
  copies?: Tensor;
}

export interface Unread {
  /** Such as "responses.jsonl line 3". */
  what: string;
  /** Completes the sentence, and says what to do. */
  why: string;
}

export interface Flaw {
  message: string;
  /** Set where it concerns one layer only. */
  layer?: number;
}

/** How a dump's rows were placed, and the means to place them otherwise. */
export interface DumpCalls {
  found: CallRows[];
  layout: Layout;
  laidOutBy(layout: Layout): Pick<Run, "cases" | "readBlock" | "notes">;
}

/** A capture of ours, or another tool's files read as one. */
export interface Run {
  /** As the user named it. */
  location: string;
  /** Where its files lie, if that is elsewhere: the cached copy of a remote run or of a sealed job's output. */
  folder?: string;
  /** What it was read as, such as "dump folder". */
  kind: string;
  cases: Case[];
  generations: Generation[];
  /** From the token pass in production mode: compiled, with graphs and batching. */
  production?: Generation[];
  /** The same run with the blocks that production mode recorded in the compiled engine. */
  compiled?: Pick<Run, "blocks" | "readBlock">;
  /** Text by token id, where known. */
  tokenText?: Record<number, string>;
  blocks: BlockId[];
  /** Touches only that block's files. */
  readBlock(id: BlockId): Promise<Block>;
  /** Named tensors that belong to no block: the content of a loose tensor file. */
  tensors?: Map<string, Tensor>;
  /** What such a file holds besides: text, counts, settings. */
  values?: Map<string, Value>;
  /** The files of its folder that are in no format of ours: each path by its name within the folder. */
  otherFiles?: Map<string, string>;
  /** Results in its files that were not read. As a golden's, they keep a comparison from passing. */
  unread?: Unread[];
  /** What shows that the run is not whole, or not the one meant. On either side it keeps a comparison from passing. */
  flaws?: Flaw[];
  /** The names that the user's `ignore` has left out so far. */
  ignored?: Set<string>;
  /** What this kind of run holds only where its engine shows it. `others` stands for all of a block's other tensors. */
  optional?: readonly (Role | "others")[];
  /** Only in dumps made call by call; see `shareCallLayout`. */
  dumpCalls?: DumpCalls;
  /** Only in what `export` wrote. */
  exported?: Export;
  /** What a report should say about how the run was read. */
  notes: string[];
  /** Only in a capture of ours. */
  manifest?: Manifest;
}
