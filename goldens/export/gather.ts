import { GoldensError } from "../../harness/errors.ts";
import { groupBy } from "../../harness/group.ts";
import { blockName, idOf, sameBlock, siteName } from "../run/block-id.ts";
import { requireCases } from "../run/require-cases.ts";
import type { BlockId, Run } from "../run/run.ts";
import type { Manifest } from "../run-folder/manifest.ts";
import { concatRows } from "../tensor/concat.ts";
import { schedulesOf } from "./batches.ts";
import { blockTensors } from "./block-tensors.ts";
import { copyRows } from "./copies.ts";
import { copiesName, type Export, type Part } from "./export.ts";
import { inputRows } from "./inputs.ts";
import { formatsIn } from "./port.ts";
import { sketchScale } from "./sketch.ts";

export interface Wanted {
  blocks: BlockId[];
  cases?: string[];
  layout: Export["layout"];
  /** A replay, whose batches and formats the kernel has. */
  like?: Run;
  copies?: boolean;
}

/** Lays out a run's blocks for a kernel. Their rows are read when they are written. */
export async function gatherExport(run: Run, wanted: Wanted): Promise<Export> {
  const { blocks: ids, cases: names, layout, like, copies } = wanted;
  if (like && !(run.manifest && like.manifest))
    throw new GoldensError(
      `--like needs a golden and its replay, but ${(run.manifest ? like : run).location} is no capture`,
    );
  if (copies && layout === "folder") throw new GoldensError("a folder cannot hold --copies. Export to a file.");
  const blocks = await Promise.all(ids.map((id) => run.readBlock(id)));
  const known = run.cases.map(({ name }) => name);
  requireCases(run, names);
  const chosen = [...known.keys()].filter((index) => names?.includes(known[index]!) ?? true);
  const placeOf = new Map(chosen.map((index, place) => [index, place]));
  const schedules = schedulesOf(run, like);

  const parts: Part[] = [];
  for (const block of blocks) {
    const { rows: roles } = block;
    const rows = (await inputRows(run, block)).filter((row) => placeOf.has(row.case));
    const dithered = copies ? await copyRows(run, block) : [];
    const bank = roles.bankOutput && concatRows(roles.bankOutput.map(({ tensor }) => tensor));
    const scale = bank && (await sketchScale(bank));
    const before = parts.length;
    for (const own of groupBy(rows, (row) => layout === "folder" && row.case).values()) {
      const tensors = await blockTensors(block, [...own, ...dithered], schedules);
      if (!tensors.has("output")) continue;
      if (copies) tensors.set(copiesName, block.copies!);
      const cases = [...new Set(own.map((row) => placeOf.get(row.case)!))];
      const name =
        layout === "folder" ? `${siteName(block)}_layer${block.layer}_call${cases[0]}.pt` : prefixOf(block, ids);
      parts.push({ ...idOf(block), name, cases, tensors, sketchScale: scale });
    }
    if (parts.length === before)
      throw new GoldensError(`${run.location} keeps no whole output row of ${blockName(block)} in these cases`);
  }
  return {
    layout,
    namedCases: names !== undefined,
    cases: chosen.map((index) => {
      const { name, promptLength, promptIds } = run.cases[index]!;
      return { name, promptLength, promptIds };
    }),
    manifest: run.manifest && narrow(run.manifest, wanted, chosen),
    port: like?.manifest && formatsIn(like.manifest, ids),
    parts,
  };
}

function prefixOf(id: BlockId, all: BlockId[]): string {
  const [{ layer }, site] = [id, siteName(id)];
  if (all.length === 1) return "";
  return all.every((other) => other.layer === layer) ? `${site}.` : `layer${layer}.${site}.`;
}

/** The noise figures stay whole, because a limit also draws on nearby layers. */
function narrow(manifest: Manifest, { blocks: ids, copies }: Wanted, cases: number[]): Manifest {
  return {
    ...manifest,
    cases: cases.map((index) => manifest.cases[index]!),
    blocks: manifest.blocks.filter((facts) => ids.some((id) => sameBlock(id, facts))),
    copies: copies ? manifest.copies : undefined,
    tokenText: {},
    files: {},
  };
}
