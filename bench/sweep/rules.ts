// The rules that teams use today, applied to the same runs. Each blames the first block whose output it rejects.

import { pairCases } from "../../compare/align/cases.ts";
import { alignRows } from "../../compare/align/rows.ts";
import { listsOf } from "../../goldens/logprobs/top-table.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import type { Run } from "../../goldens/run/run.ts";
import { selectLayers } from "../../goldens/run/select-layers.ts";
import { readValues } from "../../goldens/tensor/values.ts";

const dot = (a: number[], b: number[]) => a.reduce((sum, value, at) => sum + value * b[at]!, 0);
const close = (relative: number, absolute: number) => (golden: number[], candidate: number[]) =>
  golden.every((value, at) => Math.abs(candidate[at]! - value) <= absolute + relative * Math.abs(value));

const tensorRules: Record<string, (golden: number[], candidate: number[]) => boolean> = {
  "SGLang's 1e-3": (g, c) => 1 - (2 * dot(g, c)) / (dot(g, g) + dot(c, c)) <= 1e-3,
  "cosine above 0.99": (g, c) => dot(g, c) / Math.sqrt(dot(g, g) * dot(c, c)) > 0.99,
  "allclose 1e-2": close(1e-2, 1e-2),
  "assert_close for bf16": close(1.6e-2, 1e-5),
};

/** By rule: what it blames, or nothing where it passes. */
export async function applyRules(golden: Run, candidate: Run): Promise<Record<string, string | undefined>> {
  const blamed = Object.fromEntries(
    Object.keys(tensorRules).map((name): [string, string | undefined] => [name, undefined]),
  );
  const cases = pairCases(golden, candidate);
  for (const id of selectLayers(golden, undefined).filter(({ site }) => site !== "head")) {
    const { pairs } = alignRows(
      (await golden.readBlock(id)).rows.output,
      (await candidate.readBlock(id)).rows.output,
      cases,
    );
    const values = async (side: "golden" | "candidate") =>
      (await Promise.all(pairs.map((pair) => readValues(pair[side])))).flatMap((part) => [...part]);
    const [ours, theirs] = [await values("golden"), await values("candidate")];
    for (const [name, passes] of Object.entries(tensorRules))
      blamed[name] ??= passes(ours, theirs) ? undefined : blockName(id);
  }
  return { ...blamed, "vLLM's check_logprobs_close": logprobsClose(golden, candidate) ? undefined : "the tokens" };
}

/** Where greedy tokens first differ, each side's token must be among the other's top five. */
function logprobsClose(golden: Run, candidate: Run): boolean {
  return golden.generations.every((ours, at) => {
    const theirs = candidate.generations[at]!;
    const lists = new Map([ours, theirs].map((side) => [side, listsOf(side.top)]));
    const topFive = (side: typeof ours, step: number) => {
      const { keys, logprobs } = lists.get(side)![step]!;
      return Array.from(keys, (key, rank) => ({ key, logprob: logprobs[rank]! }))
        .sort((a, b) => b.logprob - a.logprob)
        .slice(0, 5)
        .map(({ key }) => key);
    };
    const chosen = (step: number) => theirs.choices?.[step] ?? topFive(theirs, step)[0]!;
    const fork = ours.tokens.findIndex((token, step) => token !== chosen(step));
    return (
      fork < 0 || (topFive(theirs, fork).includes(ours.tokens[fork]!) && topFive(ours, fork).includes(chosen(fork)))
    );
  });
}
