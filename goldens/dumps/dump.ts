import type { Ignoring } from "../run/ignore.ts";
import type { BlockId, Run } from "../run/run.ts";
import type { Tensor } from "../tensor/tensor.ts";

/** What one block saved during one forward call. */
export interface CallFile {
  /** For messages. */
  path: string;
  call: number;
  tensors: Map<string, Tensor>;
  /** Values that are not tensors. */
  values: Map<string, unknown>;
}

/** A block of another tool's dump, before any of its files is opened. */
export interface DumpedBlock extends BlockId {
  /** In rising order. */
  calls: number[];
  read(call: number): Promise<CallFile>;
}

/** The user's name for each name in a file. */
export type Names = Record<string, string>;

/** How the user wants files read. */
export interface Reading extends Pick<Ignoring, "ignores"> {
  names: Names;
}

/** A run, and the paths of the files that it was read from. */
export type Opened = Run & { files: string[] };

export const renamed = (name: string, names: Names) => (Object.hasOwn(names, name) ? names[name]! : name);
