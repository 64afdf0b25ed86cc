import { join } from "node:path";
import { isUnlike } from "../../goldens/export/port.ts";
import { sameBlock } from "../../goldens/run/block-id.ts";
import type { Run } from "../../goldens/run/run.ts";
import { ranges } from "../../harness/format.ts";
import { shellLine } from "../../harness/shell.ts";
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

/** The command that shows a fault again, given its failures in all layers. `name` is for the file that it writes. */
export function reproducer(
  failures: Failure[],
  { golden, candidate, blocks }: Compared,
  name: string,
): string | undefined {
  const alone = failures.filter((failure) => failsAlone(failure, blocks));
  const clearest = alone.find((own) => margin(own) >= plain) ?? alone.toSorted((a, b) => margin(b) - margin(a))[0];
  const shown = clearest ? [clearest] : failures;
  const [{ block, patterns }] = shown as [Failure];
  if (block.site === "head") return undefined;
  const ids = shown.map((own) => own.block);
  const where = [
    ...(golden.location === join(".goldens", "golden") ? [] : [golden.location]),
    ...["--layer", ranges(ids.map(({ layer }) => layer)).replaceAll(" ", "")],
  ];
  if (patterns.includes("compiled")) return shellLine(["goldens", "check", ...where, "--production"]);
  // An export holds neither what comes before a block nor its ranks, and only the batches that the candidate recorded.
  const lacksBatch = patterns.includes("batched") && !candidate.manifest?.cases.some(({ schedule }) => schedule?.spans);
  if (block.part === "input" || patterns.includes("ranks") || lacksBatch)
    return golden.manifest && shellLine(["goldens", "check", ...where]);

  const copies = blocks.find((own) => sameBlock(own, block))?.copies;
  const formats = formatsOf([golden, candidate], block.site);
  const needsCopies = copies && (patterns.includes("repeats") || formats.kernels !== formats.rows);
  return shellLine([
    ...["goldens", "export", ...where, "--site", block.site],
    // What layers show only together lies in their copies, so one case will do.
    ...(clearest ? [] : ["--case", golden.cases[0]!.name]),
    ...(isUnlike(golden, candidate, ids) ? ["--like", candidate.location] : []),
    ...(needsCopies ? ["--copies"] : []),
    ...["--out", `${name}.safetensors`],
  ]);
}

function failsAlone({ block, patterns }: Failure, blocks: BlockResult[]): boolean {
  const copies = blocks.find((own) => sameBlock(own, block))?.copies;
  return !copies || !patterns.includes("repeats") || copies.repeating > copies.floor;
}

function margin({ evidence }: Finding): number {
  return evidence ? Math.abs(evidence.value) / evidence.limit.value : Infinity;
}
