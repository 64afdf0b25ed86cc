import { blockName, sameBlock } from "../../goldens/run/block-id.ts";
import type { BlockId, Run } from "../../goldens/run/run.ts";
import type { CasePair } from "../align/cases.ts";
import type { BlockDigest } from "../block-digest.ts";
import type { JudgedBlock } from "../judge/block.ts";
import type { Overrides } from "../judge/limits.ts";
import type { Finding } from "../result.ts";
import { type Look, lookInside, type Outside } from "./look.ts";
import { Side } from "./side.ts";

export interface InsideOptions extends Overrides {
  golden: Run;
  candidate: Run;
  /** Spends seconds on each deep layer even where nothing seems off. */
  closely?: boolean;
  /** `false` leaves out the inside of deep layers. */
  deep?: boolean;
}

/** A block's error can be this many times the golden's own, and still be the golden's doing. */
const excusedFactor = 3;

const isFailure = ({ verdict, block }: Finding) =>
  verdict === "fail" && block?.site === "attn" && block.part === "output";

/** Adds to the judged blocks, in place, what the deep layers show. Returns notes for the report. */
export async function judgeInside(
  judged: JudgedBlock[],
  digests: BlockDigest[],
  cases: CasePair[],
  options: InsideOptions,
): Promise<string[]> {
  const notes: string[] = [];
  let goldenOff: { id: BlockId; error: number } | undefined;
  for (const id of options.golden.manifest?.blocks.filter(({ inside }) => inside && options.deep !== false) ?? []) {
    const at = judged.findIndex(({ result }) => sameBlock(result, id));
    const block = judged[at];
    // A deep layer that was not asked for can still show that another layer's failure is the golden's.
    if (block ? !block.result.pinned : !judged.some(({ findings }) => findings.some(isFailure))) continue;
    const seen = await look(id, cases, options, outsideOf(block, digests[at], options));
    if (seen?.goldenError) goldenOff ??= { id, error: seen.goldenError };
    if (!block) continue;
    for (const doubt of seen?.doubts ?? []) notes.push(`in ${blockName(id)}, ${doubt}`);
    if (seen) apply(block, seen, options);
  }
  for (const block of goldenOff && !options.exact ? judged : []) excuse(block, goldenOff!);
  for (const [at, block] of judged.entries()) pointToIndexer(block, digests[at]!, judged);
  return notes;
}

async function look(id: BlockId, cases: CasePair[], runs: InsideOptions, outside: Outside): Promise<Look | undefined> {
  if (!runs.candidate.manifest?.blocks.some((own) => own.inside && sameBlock(own, id))) return undefined;
  const side = async (name: "golden" | "candidate") =>
    new Side(runs[name], await runs[name].readBlock(id), cases, name);
  return lookInside({ golden: await side("golden"), candidate: await side("candidate"), cases }, outside);
}

function outsideOf(
  block: JudgedBlock | undefined,
  digest: BlockDigest | undefined,
  { tolerances, closely }: InsideOptions,
): Outside {
  const failure = block?.findings.find(isFailure);
  return {
    errors: digest?.errors,
    limit: block?.result.output?.limit.value ?? 0,
    // One run of the inside is too noisy to place what only the copies show.
    fails: failure !== undefined && !failure.patterns.includes("repeats"),
    selectionFails: failure?.patterns.includes("selection") ?? false,
    closely,
    tolerance: tolerances?.error,
  };
}

function apply(block: JudgedBlock, { result, placement, proof }: Look, { exact }: Overrides): void {
  block.result.inside = result;
  const failure = block.findings.find(isFailure);
  if (!placement || block.result.output?.status === "waived") return;
  if (failure) {
    failure.message += `; ${placement.sentence}`;
    if (placement.golden && !exact) blameGolden(block, failure);
  } else if (proof && !placement.golden) {
    const { layer, site } = block.result;
    block.findings.push({
      verdict: "fail",
      place: blockName(block.result),
      block: { layer, site, part: "output" },
      message: `its output is within limits, but ${placement.sentence}`,
      ...proof,
    });
    block.result.status = "fail";
  }
}

/** The golden's kernel runs in every layer, so what it explains in a deep layer it may explain in the others. */
function excuse(block: JudgedBlock, { id, error }: { id: BlockId; error: number }): void {
  const { inside, output } = block.result;
  const failure = block.findings.find(isFailure);
  const otherKind = failure?.patterns.some((pattern) => ["nan", "zero", "selection", "ranks"].includes(pattern));
  if (!failure || otherKind || inside?.fault || (output?.error ?? 0) > excusedFactor * error) return;
  failure.message += `; the golden's attention is wrong in layer ${id.layer}, and may be here too`;
  blameGolden(block, failure);
}

function blameGolden({ result, findings }: JudgedBlock, failure: Finding): void {
  failure.verdict = "inconclusive";
  failure.patterns = [...failure.patterns, "golden-at-fault"];
  result.output &&= { ...result.output, status: "inconclusive" };
  if (findings.every(({ verdict }) => verdict !== "fail")) result.status = "inconclusive";
}

function pointToIndexer({ result, findings }: JudgedBlock, { facts }: BlockDigest, judged: JudgedBlock[]): void {
  const failure = findings.find(isFailure);
  const layer = (facts.candidate ?? facts.golden)?.indexerLayer;
  if (!failure || layer === undefined || layer === result.layer) return;
  const source = judged.find((other) => sameBlock(other.result, { layer, site: "attn" }));
  const picksWrong = ({ result, findings }: JudgedBlock) =>
    result.inside?.fault === "indexer" || findings.some(({ patterns }) => patterns.includes("selection"));
  failure.message += !picksWrong({ result, findings })
    ? `; it attends with the selection of layer ${layer}`
    : source && !picksWrong(source)
      ? `; it has no indexer, and the selection of layer ${layer} was right there, so it changed on the way`
      : `; it has no indexer, so look at that of layer ${layer}`;
}
