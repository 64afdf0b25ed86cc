/**
 * `empty` is a step that scheduled no tokens, `capture` one that recorded its kernels into a graph in place of running
 * them, and `step` one whose name says nothing of its batch.
 */
export type Phase = "prefill" | "decode" | "mixed" | "empty" | "capture" | "step";

export interface Batch {
  phase: Phase;
  requests: number | null;
  tokens: number | null;
}

/** Families of step annotations, most telling first. They nest, so a trace's steps come from just one. */
export const stepFamilies = [
  { source: "execute_context", pattern: /^execute_(\d+_)?context_\d+/ },
  { source: "step[MODE]", pattern: /^step\[/ },
  { source: "execute_", pattern: /^execute_.*\d/ },
  { source: "ProfilerStep", pattern: /^ProfilerStep#\d+$/ },
] as const;

export function batchOf(name: string): Batch {
  const vllm = /context_(\d+)\((?:sq)?(\d+)[^)]{0,200}\)_generation_(\d+)\((?:sq)?(\d+)/.exec(name);
  if (vllm) {
    const [prefills = 0, prefillTokens = 0, decodes = 0, decodeTokens = 0] = vllm.slice(1).map(Number);
    const phase = prefills > 0 ? (decodes > 0 ? "mixed" : "prefill") : decodes > 0 ? "decode" : "empty";
    return { phase, requests: prefills + decodes, tokens: prefillTokens + decodeTokens };
  }
  const sglang = /^step\[(\w+) bs=(\d+)(?: toks=(\d+))?/.exec(name);
  if (!sglang) return { phase: "step", requests: null, tokens: null };
  const [, mode = "", requests, tokens = mode === "DECODE" ? requests : undefined] = sglang;
  return {
    phase: sglangPhases.get(mode) ?? "step",
    requests: Number(requests),
    tokens: tokens ? Number(tokens) : null,
  };
}

const sglangPhases = new Map<string, Phase>([
  ["DECODE", "decode"],
  ["EXTEND", "prefill"],
  ["MIXED", "mixed"],
  ["IDLE", "empty"],
]);
