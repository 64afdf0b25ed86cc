import type { Run } from "../goldens/run/run.ts";
import { count, percent, someOf } from "../harness/format.ts";
import type { BlockComparison } from "./compare-blocks.ts";
import { listBlocks } from "./list-blocks.ts";
import { largest } from "./measure/statistics.ts";
import type { Comparison, Coverage } from "./result.ts";

export interface Compared extends BlockComparison, Pick<Comparison, "tokens" | "production"> {
  golden: Run;
  candidate: Run;
  layers?: number[];
}

export function coverageOf(compared: Compared): Coverage {
  const { golden, pairs, cases, blocks, tokens, digests } = compared;
  const inLayers = blocks.filter(({ site }) => site !== "head");
  const experts = blocks.flatMap(({ byExpert }) => byExpert ?? []);
  const gains = blocks.flatMap(({ pinned, output }) => (pinned && output ? [output.gainLimit] : []));
  const prompts = tokens?.prompts.filter(({ candidateSteps }) => candidateSteps !== null).length;
  return {
    blocks: { checked: inLayers.filter(({ output }) => output?.rows).length, total: inLayers.length },
    experts:
      experts.length > 0
        ? { checked: experts.filter((error) => error !== null).length, total: experts.length }
        : undefined,
    cases: {
      checked:
        digests.length > 0
          ? Math.min(pairs.length, cases.filter(({ positions }) => positions > 0).length)
          : (prompts ?? 0),
      total: golden.cases.length,
    },
    smallestGain:
      gains.length > 0 && !blocks.some(({ pinned, output }) => output && !pinned) ? Math.max(...gains) : undefined,
    gaps: gapsOf(compared),
  };
}

function gapsOf({ golden, candidate, layers, blocks, digests, tokens, production }: Compared): string[] {
  const quoted = (keys: string[]) => someOf(keys.map((key) => `"${key}"`));
  const keys = (list: "unmatched" | "unequal") => quoted(digests.flatMap((digest) => digest[list]));
  const unproven = quoted(
    blocks.flatMap(({ others = {} }) => Object.keys(others).filter((key) => others[key]!.status === "inconclusive")),
  );
  const schedules = candidate.manifest?.cases.flatMap(({ schedule }) => schedule ?? []) ?? [];
  const reached = (test: (schedule: (typeof schedules)[number]) => unknown) =>
    schedules.length === 0 || schedules.some(test);
  const selections = digests.flatMap(({ ranked }) => ranked ?? []);
  const unreached = blocks.flatMap(({ byExpert = [] }) => byExpert).filter((error) => error === null).length;
  const passed = blocks.flatMap(({ pinned, output, ...id }) =>
    pinned && output?.status === "pass" ? [{ ...id, ...output }] : [],
  );
  const setAside = passed.reduce((rows, { setAside }) => rows + setAside, 0);
  const wild = passed.filter(({ site, worst, rowLimit }) => site === "attn" && worst && worst.error > rowLimit);
  const renumbered = blocks.filter(({ choices }) => choices?.renumbered);
  const gaps = {
    "blocks (only tokens were compared)": digests.length === 0 && tokens,
    "tokens and logprobs": digests.length > 0 && !tokens,
    "what lies between blocks (norms, embedding, hand-offs)":
      digests.length > 0 && digests.every(({ levels }) => !levels.arrival),
    [`${count(unreached, "expert")} that no row reaches (more varied prompts may)`]: unreached,
    [`${count(setAside, "row")} with other experts, taken for near-ties`]: setAside,
    [`single rows in ${listBlocks(wild)}, up to ${percent(largest(wild.map(({ worst }) => worst!.error)))} off, taken for swapped picks or a sharp softmax`]:
      wild.length,
    [`the routing in ${listBlocks(renumbered)}, whose ids differ although the outputs agree`]: renumbered.length,
    "rows that the candidate lacks": digests.some(({ overlap }) => overlap.shared < overlap.golden),
    "the indexer's ranking (no case is longer than its top-k)": selections.length > 0 && !selections.includes(true),
    "chunked prefill": !reached(({ chunks }) => chunks.length > 1),
    "a warm prefix cache": !reached(({ cached }) => cached),
    "mixed batches": !reached(({ mixed }) => mixed),
    "production mode": !layers && !production && candidate.manifest?.provenance.backend === "vllm",
    [`${keys("unmatched")}, which the candidate lacks or shapes otherwise`]: keys("unmatched"),
    [`${keys("unequal")}, whose integers differ, as slots and tables may`]: keys("unequal"),
    [`${unproven}, whose values differ, as those of caches, other layouts and 8-bit kernels may`]: unproven,
    "the top-k selection, which names cache slots that lie elsewhere": digests.some(({ hiddenPicks }) => hiddenPicks),
    [`${listBlocks(golden.manifest?.blocks.filter(({ suspect }) => suspect) ?? [])}, where the golden is suspect`]:
      digests.some(({ facts }) => facts.golden?.suspect),
  };
  return Object.keys(gaps).filter((gap) => gaps[gap]);
}
