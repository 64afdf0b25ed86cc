/** A token's id, or its text where a file has no ids. */
export type TokenKey = number | string;

/** OpenAI-compatible servers write this for minus infinity, and for a token below their list. */
export const serverFloor = -9999;

/** The most likely tokens of one step, as parallel arrays in any order. */
export interface TopLogprobs {
  keys: TokenKey[];
  logprobs: ArrayLike<number>;
}

/** The lists of many steps in columns, as readers of large files make them. Tables may share their columns. */
export interface TopTable {
  /** Per step, where its entries start and end in `codes` and `logprobs`. */
  starts: Uint32Array;
  ends: Uint32Array;
  /** A token's id. Other tokens count down from -2 through `spellings`, as in a stored run. */
  codes: Int32Array;
  logprobs: Float32Array | Float64Array;
  spellings: TokenKey[];
}

/** `tableOf` and `listsOf` give either form. */
export type TopLists = TopLogprobs[] | TopTable;

/** What an engine generated for one prompt. */
export interface Generation {
  name: string;
  promptIds?: number[];
  prompt?: string;
  /** In tokens, where a file gives the prompt's length but not its ids. */
  promptLength?: number;
  text?: string;
  /** The token that came out at each step. */
  tokens: TokenKey[];
  /** The logprob of that token. */
  logprobs: ArrayLike<number>;
  /** Per step; absent where the file has no top-k. */
  top?: TopLists;
  /** Set where `tokens` were forced: the token that the engine would have chosen at each step. */
  choices?: TokenKey[];
  /** Where the run says so. `steered` is greedy under penalties or constraints, where the best token may lose. */
  decoding?: "greedy" | "steered" | "sampled";
  /** How many steps, from the first, only repeat the prompt. */
  echoed?: number;
  /** Whether a server gave it, which limits the length of a list. */
  served?: boolean;
  /** The ids of `tokens`, where those are text. */
  tokenIds?: number[];
}
