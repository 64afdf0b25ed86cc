import { join } from "node:path";
import { isUnlike } from "../../goldens/export/port.ts";
import { sameBlock, siteName } from "../../goldens/run/block-id.ts";
import type { Run } from "../../goldens/run/run.ts";
import { ranges } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
import { nearestTo } from "../judge/basis.ts";
import { formatsOf } from "../judge/precision.ts";
import type { BlockResult, Cause, Finding } from "../result.ts";

export type Failure = Finding & Pick<Cause, "block">;

export interface Compared {
  golden: Run;
  candidate: Run;
  blocks: BlockResult[];
}

/** A failure so many times its limit shows in another kernel's rounding too. */
const plain = 1.5;

/** Without the port's target and options, the command would replay on something else, and could pass. */
function checkAgain({ manifest }: Run, words: string[]): string {
  const { target, options = [] } = manifest?.asked ?? {};
  const command = shellLine(["goldens", "check", ...words, ...(target === undefined ? [] : ["--target", target])]);
  return options.length > 0 ? `${command}  # and again ${options.map((name) => `--${name}`).join(", ")}` : command;
}

/** The command that shows a fault again, given its failures in all layers. `name` is for the file that it writes. */
export function reproducer(
  failures: Failure[],
  { golden, candidate, blocks }: Compared,
  name: string,
): string | undefined {
  const { block, patterns, evidence } = clearest(failures);
  if (block.site === "head") return undefined;
  const isPooled = evidence?.withOtherLayers && patterns.includes("repeats");
  const others = isPooled
    ? blocks.filter((own) => own.status === "fail" && siteName(own) === siteName(block))
    : nearestTo(block, evidence?.withOtherLayers ? golden.blocks : []);
  const ids = [block, ...others];
  const where = [
    ...(golden.location === join(".goldens", "golden") ? [] : [golden.location]),
    ...["--layer", ranges(ids.map(({ layer }) => layer)).replaceAll(" ", "")],
  ];
  if (patterns.includes("compiled")) return checkAgain(candidate, [...where, "--production"]);
  // An export holds neither what comes before a block nor its ranks, and only the batches that the candidate recorded.
  const lacksBatch = patterns.includes("batched") && !candidate.manifest?.cases.some(({ schedule }) => schedule?.spans);
  if (block.part === "input" || patterns.includes("ranks") || lacksBatch)
    return golden.manifest && checkAgain(candidate, where);

  const formats = formatsOf([golden, candidate], block.site);
  const needsCopies = patterns.includes("repeats") || others.length > 0 || formats.kernels !== formats.rows;
  return shellLine([
    ...["goldens", "export", ...where, "--site", block.site],
    // What layers show only together lies in their copies, so one case will do.
    ...(isPooled ? ["--case", golden.cases[0]!.name] : []),
    ...(isUnlike(golden, candidate, ids) ? ["--like", candidate.location] : []),
    ...(needsCopies && blocks.some((own) => sameBlock(own, block) && own.copies) ? ["--copies"] : []),
    ...["--out", `${name}.safetensors`],
  ]);
}

/** The first that is plain by itself, or else the nearest to that. */
function clearest(failures: Failure[]): Failure {
  const alone = failures.filter(({ evidence }) => !evidence?.withOtherLayers);
  return alone.find((own) => margin(own) >= plain) ?? alone.sort((a, b) => margin(b) - margin(a))[0] ?? failures[0]!;
}

function margin({ evidence }: Finding): number {
  return evidence ? Math.abs(evidence.value) / evidence.limit.value : Infinity;
}
