import type { Role } from "../../run/run.ts";

export type DumpRole =
  Extract<Role, "input" | "output" | "expertIds" | "expertWeights" | "routerLogits" | "selection"> | "positions";

/** The names that dump scripts use, the surest first. */
export const commonNames: Record<DumpRole, RegExp[]> = {
  positions: [/^(positions?|position_ids|pos|pos_ids|token_positions|cache_position)$/],
  output: [
    /^((block|layer|final)_)?(out|outputs?|y|result)(\.0)?$/,
    /^((hidden|hidden_states|h|x|moe|mlp|ffn)_out(put)?|(out|output|final)_hidden(_states)?)$/,
    /^(o_proj|attn|attention)_out(put)?$/,
  ],
  input: [
    /^((block|layer)_)?(x|in|inp|inputs?)(\.0)?$/,
    /^((hidden|hidden_states|h|x|attn|moe|mlp|ffn)_in(put)?|(in|input)_hidden(_states)?)$/,
    /^hidden(_states?)?$/,
  ],
  expertIds: [/^((top_?k|experts?|routing)_(ids|idx|indices|index)|(selected|routed|topk)_experts|expertids)$/],
  expertWeights: [/^(top_?k|experts?|routing|router|gate)_?weights?$/],
  routerLogits: [/^((router|gate|gating|routing)_?logits|gating_output)$/],
  selection: [/^((top_?k|sparse|selected)_(ids|idx|indices|index)(_buffer)?|indices|selection)$/],
};

/** Names that mean something else, and so are never given a role by their shape. */
export const otherMeanings =
  /residual|shared|query|cache|pages|scale|lse|bias|mask|cos|sin_|slot|table|(seq|context|topk)_?len|(input|token|req|request)_ids?|^kv/;

/** The parts of a layer that belong to its feed-forward block. */
export const afterAttention = /mlp|moe|ffn|expert|router|post_att|^output|_end/;

export const queries = /^((mqa|attn)_)?(ql?|query|queries)(_(nope|in|input|states|absorbed))?$/;

/** Where a run happened to keep its cache. Two healthy runs need not agree on it. */
export const addresses = /(slot_mapping|block_tables?|page_table|req_pool_indices|out_cache_loc)$/;

/** Integers that tell where a row lay in its batch or its cache. */
export const placement = /slot|table|page|block|cache|req|seq|batch|len(s|gths?)?$|loc$|offset/;

/** What a block makes or is fed, as opposed to the state and the weights that its output vouches for. */
export const results = /out|logit|result|hidden|lse\b|(token|input)_?ids?/;

/** How many of a call's rows are real, where the rest pad it to a graph's size. */
export const realRowCounts = ["num_actual_tokens", "num_real_tokens", "num_tokens"];

/** `inputs.hidden_states` goes by its last part, and `outputs.0` by the whole. */
export function isCalled(key: string, pattern: RegExp): boolean {
  const name = key.toLowerCase();
  return pattern.test(name) || pattern.test(name.slice(name.lastIndexOf(".") + 1));
}
