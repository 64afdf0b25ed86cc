import { GoldensError } from "../../harness/errors.ts";

/** A folder, on a disk or a server. Keys are paths below it, joined by `/`. Failures are `StoreError`s. */
export interface Store {
  /** The bytes from `start` on. */
  read(key: string, start?: number): Promise<AsyncIterable<Uint8Array>>;
  /** Only where a stream costs more than a small file does. */
  readWhole?(key: string): Promise<Buffer>;
  /** The names of the files directly in a folder: none if it is absent. */
  list(folder: string): Promise<string[]>;
  /**
   * Stores `files`, and only then `marker`, each whole or not at all. With `exclusive`, a marker that is already
   * there stays, and the answer is false.
   */
  write(change: Change): Promise<boolean>;
  /** Only for a store that keeps its own history: the location of what it holds now, unaffected by later writes. */
  snapshot?(): Promise<string>;
}

export interface Change {
  files: Upload[];
  marker: Upload & { content: Uint8Array };
  exclusive: boolean;
  /** On a server, a marker with any other content stays, and the answer is false. Folders get runs by `publishFolder`. */
  replaces?: Buffer;
}

export interface Upload {
  key: string;
  content: Uint8Array | { path: string };
  /** Headers for whoever fetches it over HTTP. */
  type?: string;
  encoding?: string;
  onDone?: () => void;
}

export interface StoreOptions {
  signal?: AbortSignal;
  /** Lets anyone read what is written. */
  public?: boolean;
}

type StoreProblem = "not found" | "forbidden" | "unreachable" | "refused";

export class StoreError extends GoldensError {
  readonly problem: StoreProblem;

  constructor(problem: StoreProblem, location: string, detail: string) {
    super(`${location}: ${problem} (${detail})`);
    this.problem = problem;
  }
}

/** What an HTTP status means, other than a key's absence. No status means that no answer came. */
export function problemOf(status: number | undefined): StoreProblem {
  if (status === 401 || status === 403) return "forbidden";
  return status === undefined || status >= 500 || [408, 409, 412, 429].includes(status) ? "unreachable" : "refused";
}

export function hasProblem(error: unknown, problem: StoreProblem): boolean {
  return error instanceof StoreError && error.problem === problem;
}

/** For `catch`: turns an absent key, and nothing else, into undefined. */
export function ifAbsent(error: unknown): undefined {
  if (!hasProblem(error, "not found")) throw error;
}

/** How many files move at once. */
export const transfers = 8;
