/** A token's id, or its text where a file has no ids. */
export type TokenKey = number | string;

/** The most likely tokens of one step, as parallel arrays in any order. */
export interface TopLogprobs {
  keys: ArrayLike<TokenKey>;
  logprobs: ArrayLike<number>;
}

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
  top?: TopLogprobs[];
  /** Set where `tokens` were forced: the token that the engine would have chosen at each step. */
  choices?: TokenKey[];
}
