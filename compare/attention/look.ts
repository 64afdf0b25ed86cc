import { type CheckedBlock, isFirm } from "../judge/alarm.ts";
import { inside as policy } from "../judge/policy.ts";
import type { Finding } from "../result.ts";
import { affordable, type Effort, effort, headsStandOut, sharedRows } from "./choose-rows.ts";
import { judgeIndexer } from "./indexer.ts";
import { compareInputs } from "./inputs.ts";
import { checkRows, type JudgedKernel, judgeKernel } from "./kernel.ts";
import { type Placement, placeFault, sharedFault } from "./place.ts";
import type { InsideResult } from "./result.ts";
import type { Side, Sides } from "./side.ts";
import { kernelWords } from "./words.ts";

export interface Look {
  result: InsideResult;
  placement?: Placement;
  /** Set where the candidate's kernel or indexer is wrong, whatever the block's output shows. */
  proof?: Pick<Finding, "patterns" | "evidence">;
  /** What is wrong in the golden, and is not the placement. */
  doubts: (string | undefined)[];
  /** How far off the golden is, where it alone is wrong. */
  goldenError?: number;
}

export const failureOf = (block?: CheckedBlock) =>
  block?.site === "attn" ? block.alarms.find((alarm) => alarm.part === "output" && isFirm(alarm)) : undefined;

/** Glances at a few rows, and looks closely only where something is off. `tolerance` is the user's own limit. */
export async function lookInside(
  sides: Sides,
  block?: CheckedBlock,
  closely = false,
  tolerance = 0,
): Promise<Look | undefined> {
  if (sides.golden.heads !== sides.candidate.heads || sides.golden.width !== sides.candidate.width) return undefined;
  const rows = await sharedRows(sides, block?.errors);
  if (rows.length === 0) return undefined;
  const failure = failureOf(block);
  // One run of the inside is too noisy to place what only the copies show.
  const fails = failure !== undefined && failure.check !== "copies";
  const check = async (budget: Effort) => {
    const chosen = affordable(sides, rows, budget);
    const judge = async (side: Side) => judgeKernel(side, await checkRows(side, chosen), tolerance);
    return { golden: await judge(sides.golden), candidate: await judge(sides.candidate) };
  };
  const wrong = ({ result }: JudgedKernel) => result.wrongHeads.length > 0;
  const glance = fails || closely || headsStandOut(sides, rows) ? undefined : await check(effort.glance);
  const kernels = glance && !glance.golden.suspect && !glance.candidate.suspect ? glance : await check(effort.close);
  const { golden, candidate } = kernels;
  const indexer = await judgeIndexer(sides, rows, tolerance);
  const result: InsideResult = {
    fault: null,
    rows: Math.min(golden.rows.length, candidate.rows.length),
    golden: golden.result,
    candidate: candidate.result,
    nearer: nearer(golden, candidate),
    indexer: indexer.result,
    unscored: indexer.partly || undefined,
  };
  const wrongKernel = wrong(candidate) && !sharedFault(golden, candidate) ? candidate : undefined;
  const doubt = wrong(golden) ? `the golden's kernel is ${kernelWords(golden, sides)}` : undefined;
  const goldenError = wrong(golden) && !wrong(candidate) ? golden.wrongError : undefined;
  const proof: Look["proof"] = indexer.fault
    ? { patterns: ["selection"], evidence: indexer.fault.evidence }
    : wrongKernel && kernelProof(wrongKernel);
  if (!fails && !proof) return { result, doubts: [doubt, indexer.doubt], goldenError };

  const worstFirst = rows.toSorted((a, b) => b.blockError - a.blockError);
  const inputs = await compareInputs(sides, worstFirst);
  const selectionFails = failure?.check === "selection";
  const wrongRows = rows.filter(({ blockError }) => blockError > (block?.result.output?.limit.value ?? 0));
  const placement = placeFault({ ...inputs, sides, kernels, indexer, wrongRows, fails, selectionFails });
  const apart = { query: inputs.query.error, cache: inputs.cache.error, indexerCache: inputs.indexerCache?.error };
  return {
    result: { ...result, ...apart, fault: placement.fault },
    placement,
    proof,
    goldenError: goldenError ?? (placement.golden ? inputs.writes.golden.wrongError : undefined),
    doubts: [placement.golden ? undefined : doubt, indexer.doubt],
  };
}

function kernelProof({ wrongError, result }: JudgedKernel): Look["proof"] {
  const limit = { value: result.limit, source: "what its formats explain" };
  return { patterns: ["heads"], evidence: { measure: "distance from float64", value: wrongError, limit } };
}

function nearer(golden: JudgedKernel, candidate: JudgedKernel): InsideResult["nearer"] {
  const [ours, theirs] = [golden, candidate].map(({ result }) => Math.max(...result.byHead)) as [number, number];
  return ours > policy.nearer * theirs ? "candidate" : theirs > policy.nearer * ours ? "golden" : null;
}
