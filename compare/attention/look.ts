import { inside as policy } from "../judge/policy.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import type { Finding } from "../result.ts";
import { affordable, type Effort, effort, headsStandOut, sharedRows } from "./choose-rows.ts";
import { judgeIndexer } from "./indexer.ts";
import { compareInputs } from "./inputs.ts";
import { checkRows, type JudgedKernel, judgeKernel } from "./kernel.ts";
import { type Placement, placeFault, sharedFault } from "./place.ts";
import type { InsideResult } from "./result.ts";
import type { Place, Side, Sides } from "./side.ts";
import { kernelWords } from "./words.ts";

/** What the block's edges showed. */
export interface Outside {
  errors?: RowErrors;
  limit: number;
  fails: boolean;
  selectionFails: boolean;
  closely?: boolean;
  /** The user's own limit. */
  tolerance?: number;
}

export interface Look {
  result: InsideResult;
  placement?: Placement;
  /** Set where the candidate's kernel or indexer is wrong, whatever the block's output shows. */
  proof?: Pick<Finding, "patterns" | "evidence">;
  /** What is wrong in the golden, and is not the placement. */
  doubts: string[];
  /** How far off the golden is, where it alone is wrong. */
  goldenError?: number;
}

/** Glances at a few rows, and looks closely only where something is off. */
export async function lookInside(sides: Sides, outside: Outside): Promise<Look | undefined> {
  if (sides.golden.heads !== sides.candidate.heads || sides.golden.width !== sides.candidate.width) return undefined;
  const rows = await sharedRows(sides, errorLookup(outside.errors));
  if (rows.length === 0) return undefined;
  const check = async (budget: Effort) => {
    const chosen = affordable(sides, rows, budget);
    const judge = async (side: Side) => judgeKernel(side, await checkRows(side, chosen), outside.tolerance);
    return { golden: await judge(sides.golden), candidate: await judge(sides.candidate) };
  };
  const wrong = ({ result }: JudgedKernel) => result.wrongHeads.length > 0;
  const glance =
    outside.fails || outside.closely || headsStandOut(sides, rows) ? undefined : await check(effort.glance);
  const kernels = glance && !wrong(glance.golden) && !wrong(glance.candidate) ? glance : await check(effort.close);
  const { golden, candidate } = kernels;
  const indexer = await judgeIndexer(sides, rows, outside.tolerance);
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
  const doubts = (kernel?: string) => [kernel, indexer.doubt].flatMap((own) => own ?? []);
  if (!outside.fails && !proof) return { result, doubts: doubts(doubt), goldenError };

  const worstFirst = rows.toSorted((a, b) => b.blockError - a.blockError);
  const inputs = await compareInputs(sides, worstFirst);
  const { fails, selectionFails } = outside;
  const wrongRows = rows.filter(({ blockError }) => blockError > outside.limit);
  const placement = placeFault({ ...inputs, sides, kernels, indexer, wrongRows, fails, selectionFails });
  const apart = { query: inputs.query.error, cache: inputs.cache.error, indexerCache: inputs.indexerCache?.error };
  return {
    result: { ...result, ...apart, fault: placement.fault },
    placement,
    proof,
    goldenError: goldenError ?? (placement.golden ? inputs.writes.golden.wrongError : undefined),
    doubts: doubts(placement.golden ? undefined : doubt),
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

/** A row that is not finite counts as wholly wrong. */
function errorLookup(errors: RowErrors | undefined): (place: Place) => number {
  const byPlace = new Map<string, number>();
  for (let row = 0; errors && row < errors.wholeRows; row++)
    byPlace.set(`${errors.case[row]} ${errors.position[row]}`, errors.nonFinite[row] ? 1 : errors.error[row]!);
  return (place) => byPlace.get(`${place.case} ${place.position}`) ?? 0;
}
