import { blockName, sameBlock } from "../../goldens/run/block-id.ts";
import type { BlockId, Run } from "../../goldens/run/run.ts";
import type { CasePair } from "../align/cases.ts";
import { addRemark, type CheckedBlock } from "../judge/alarm.ts";
import type { Overrides } from "../judge/limits.ts";
import { inside as policy } from "../judge/policy.ts";
import { failureOf, type Look, lookInside } from "./look.ts";
import { Side } from "./side.ts";

export interface InsideOptions extends Overrides {
  golden: Run;
  candidate: Run;
  /** Spends seconds on each deep layer even where nothing seems off. */
  closely?: boolean;
  /** `false` leaves out the inside of deep layers. */
  deep?: boolean;
}

/** Adds to the blocks, in place, what the deep layers show. Returns notes for the report. */
export async function judgeInside(
  blocks: CheckedBlock[],
  cases: CasePair[],
  options: InsideOptions,
): Promise<string[]> {
  const notes: string[] = [];
  let goldenOff: { id: BlockId; error: number } | undefined;
  for (const id of options.golden.manifest?.blocks.filter(({ inside }) => inside && options.deep !== false) ?? []) {
    const block = blocks.find((own) => sameBlock(own, id));
    // A deep layer that was not asked for can still show that another layer's failure is the golden's.
    if (block ? !block.result.pinned : !blocks.some(failureOf)) continue;
    if (!options.candidate.manifest?.blocks.some((own) => own.inside && sameBlock(own, id))) continue;
    const side = async (name: "golden" | "candidate") =>
      new Side(options[name], await options[name].readBlock(id), cases, name);
    const sides = { golden: await side("golden"), candidate: await side("candidate"), cases };
    const seen = await lookInside(sides, block, options.closely, options.tolerances?.error);
    if (seen?.goldenError) goldenOff ??= { id, error: seen.goldenError };
    if (!block || !seen) continue;
    for (const doubt of seen.doubts) if (doubt) notes.push(`in ${blockName(id)}, ${doubt}`);
    apply(block, seen, options);
  }
  for (const block of goldenOff && !options.exact ? blocks : []) blameGolden(block, goldenOff!);
  for (const block of blocks) pointToIndexer(block, blocks);
  return notes;
}

function apply(block: CheckedBlock, { result, placement, proof }: Look, { exact }: Overrides): void {
  block.result.inside = result;
  const failure = failureOf(block);
  if (!placement || (!failure && block.alarms.some(({ part, waived }) => part === "output" && waived))) return;
  if (failure) {
    addRemark(failure, placement.sentence);
    block.goldenAtFault = placement.golden && !exact;
  } else if (proof && !placement.golden) {
    const words = { message: `its output is within limits, but ${placement.sentence}`, patterns: proof.patterns };
    block.alarms.push({ check: "inside", part: "output", words, evidence: proof.evidence });
  }
}

/** The golden's kernel runs in every layer, so what it explains in a deep layer it may explain in the others. */
function blameGolden(block: CheckedBlock, { id, error }: { id: BlockId; error: number }): void {
  const { inside, output } = block.result;
  const failure = failureOf(block);
  if (!failure || block.goldenAtFault || inside?.fault || output!.error > policy.goldensDoing * error) return;
  const isCleared = failure.shape?.scaled && failure.evidence!.value > policy.cleared;
  if (isCleared || !(failure.shape || failure.check === "copies")) return;
  addRemark(failure, `the golden's attention is wrong in layer ${id.layer}, and may be here too`);
  block.goldenAtFault = true;
}

function pointToIndexer(block: CheckedBlock, blocks: CheckedBlock[]): void {
  const failure = failureOf(block);
  const layer = (block.facts.candidate ?? block.facts.golden)?.indexerLayer;
  if (!failure || layer === undefined || layer === block.layer) return;
  const source = blocks.find((other) => sameBlock(other, { layer, site: "attn" }));
  const picksWrong = ({ result, alarms }: CheckedBlock) =>
    result.inside?.fault === "indexer" || alarms.some(({ check }) => check === "selection");
  addRemark(
    failure,
    !picksWrong(block)
      ? `it attends with the selection of layer ${layer}`
      : source && !picksWrong(source)
        ? `it has no indexer, and the selection of layer ${layer} was right there, so it changed on the way`
        : `it has no indexer, so look at that of layer ${layer}`,
  );
}
