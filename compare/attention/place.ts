import { percent } from "../../harness/format.ts";
import { inside as policy } from "../judge/policy.ts";
import { median } from "../measure/statistics.ts";
import type { SharedRow } from "./choose-rows.ts";
import type { JudgedIndexer } from "./indexer.ts";
import type { Inputs } from "./inputs.ts";
import { errorWhereWrong, type JudgedKernel } from "./kernel.ts";
import type { InsidePart } from "./result.ts";
import { keyOf, type Sides } from "./side.ts";
import { columnWords, headWords, kernelWords, positionWords, rowWords } from "./words.ts";

export interface Evidence extends Inputs {
  sides: Sides;
  kernels: Record<"golden" | "candidate", JudgedKernel>;
  indexer: JudgedIndexer;
  /** The rows kept inside at which the block's output is beyond its limit. */
  wrongRows: SharedRow[];
  fails: boolean;
  selectionFails: boolean;
}

export interface Placement {
  fault: InsidePart | null;
  sentence: string;
  /** Set where the golden is wrong, and the candidate is not. */
  golden?: boolean;
}

type Rule = (evidence: Evidence) => Placement | undefined;

const at = (fault: InsidePart, detail: string, subject = `the ${fault}`): Placement => ({
  fault,
  sentence: `inside, the fault is in ${subject}: ${detail}`,
});

const query: Rule = ({ query, cache, sides }) => {
  if (query.wrong.length === 0) return undefined;
  const heads = headWords([...new Set(query.wrong.map(({ head }) => head!))], sides.golden.heads);
  const keys = cache.wrong.length > 0 ? `, and the keys are ${columnWords(cache)}` : "";
  return at("projections", `the query of ${heads} is ${columnWords(query)}${keys}`);
};

const cache: Rule = ({ cache, writes, sides }) => {
  const [first] = cache.wrong;
  if (!first) return undefined;
  const { pageSize } = sides.candidate.caches.kvPages[first.case]!;
  const detail = `rows are ${columnWords(cache)}${positionWords(cache, pageSize, sides)}`;
  if (writes.candidate.wrong.length > 0) return at("cache", `cached ${detail}`, "the cache write");
  if (writes.golden.wrong.length > 0)
    return {
      fault: null,
      golden: true,
      sentence: `the golden's cache is ${columnWords(writes.golden)} from what it meant to write, and the candidate's is not`,
    };
  const wrong = new Set(cache.wrong.map(keyOf));
  if (writes.candidate.pairs.some((pair) => wrong.has(keyOf(pair))))
    return at("projections", `before they are cached, key ${detail}`);
  const orBefore = wrong.size > cache.pairs.length / 2 ? ", or the projection before it" : "";
  return at("cache", `cached ${detail}`, `the cache write${orBefore}`);
};

const indexer: Rule = ({ indexer: { result, fault }, indexerCache: keys, selectionFails, brokenSelections, sides }) => {
  if (brokenSelections.length > 0)
    return at("indexer", `picks are missing, repeated or ahead of the row in ${rowWords(brokenSelections, sides)}`);
  // Keys that differ throughout and give the same scores were rotated, with their query.
  const rotated =
    result && result.scores.value <= result.scores.limit && keys && keys.wrong.length > keys.pairs.length / 2;
  if (keys?.wrong[0] && !rotated) {
    const { pageSize } = sides.candidate.caches.indexerPages[keys.wrong[0].case]!;
    return at("indexer", `its cached keys are ${columnWords(keys)}${positionWords(keys, pageSize, sides)}`);
  }
  if (fault) return at("indexer", fault.detail);
  if (!selectionFails) return undefined;
  if (result) return at("indexer", "in the checked rows, its scores agree and only near-ties differ");
  const rest = keys ? "its cached keys agree, so its query or its top-k is wrong" : "the query and the cache agree";
  return at("indexer", rest);
};

const softmaxScale: Rule = ({ sides: { golden, candidate } }) => {
  const [ours, theirs] = [golden.facts.softmaxScale, candidate.facts.softmaxScale];
  if (Math.abs(theirs / ours - 1) < policy.sameScale) return undefined;
  return at("kernel", `its softmax scale is ${theirs.toPrecision(4)}, not ${ours.toPrecision(4)}`);
};

const kernel: Rule = ({ kernels: { golden, candidate }, sides }) => {
  const level = (own: JudgedKernel, wrong: JudgedKernel) =>
    median(wrong.result.wrongHeads.map((head) => errorWhereWrong(own, wrong, head)));
  const { wrongHeads } = candidate.result;
  if (wrongHeads.length > 0 && !sharedFault(golden, candidate)) {
    const detail = `it is ${kernelWords(candidate, sides)}, where the golden's is ${percent(level(golden, candidate))} off`;
    return at("kernel", detail);
  }
  if (golden.result.wrongHeads.length === 0 || wrongHeads.length > 0) return undefined;
  const theirs = percent(level(candidate, golden));
  return {
    fault: null,
    golden: true,
    sentence: `the candidate is nearer to the truth than its golden: the golden's kernel is ${kernelWords(golden, sides)}, where the candidate's is ${theirs} off`,
  };
};

/** Whether the golden's kernel is about as far off wherever the candidate's is wrong. */
export function sharedFault(golden: JudgedKernel, candidate: JudgedKernel): boolean {
  return candidate.result.wrongHeads.every(
    (head) =>
      errorWhereWrong(candidate, candidate, head) < policy.sharedFault * errorWhereWrong(golden, candidate, head),
  );
}

function afterKernel({ wrongRows }: Evidence): Placement {
  if (wrongRows.length === 0)
    return { fault: null, sentence: "inside, none of the wrong rows was kept (a golden made with --deep keeps all)" };
  const apart = wrongRows.flatMap(({ apart = [] }) => apart);
  if (median(apart) < median(wrongRows.map(({ blockError }) => blockError)) / 2)
    return at("projections", "the query, the cache and the kernel are right", "the projections after the kernel");
  return { fault: null, sentence: "inside, the kernels' outputs differ, but no one step is beyond its limit" };
}

/**
 * The first step, in the order that data flows, that is wrong. Where only the float64 check failed, no other step can
 * be the cause but the cache, which a prefill kernel may bypass. Wrong scores have no cause outside the indexer.
 */
export function placeFault(evidence: Evidence): Placement {
  const alone = evidence.indexer.fault ? [indexer] : [cache, kernel];
  for (const rule of evidence.fails ? [query, cache, indexer, softmaxScale, kernel] : alone) {
    const placement = rule(evidence);
    if (placement) return placement;
  }
  return afterKernel(evidence);
}
