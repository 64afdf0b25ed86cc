import { GoldensError } from "../../harness/errors.ts";
import { blockName, idOf, sameBlock } from "../run/block-id.ts";
import type { Block, BlockId, Role, Run } from "../run/run.ts";
import { changedTensor } from "./checksums.ts";
import { copiesName, type Export, tensorName } from "./export.ts";
import { readKeys } from "./rows.ts";

const judged: Role[] = ["output", "outputSketch", "expertIds", "routingMargin", "selection", "choiceDigest"];
const inside: Role[] = ["query", "kernelOutput", "kernelSelection", "mhaQuery", "mhaOutput", "kvPages"];

/** An export as a golden. Where a block has no bank, its `input` is what shows that both sides were fed alike. */
export function exportAsRun(location: string, exported: Export): Run {
  const { cases, manifest, parts } = exported;
  async function readBlock(id: BlockId): Promise<Block> {
    const facts = manifest?.blocks.find((own) => sameBlock(own, id));
    const block: Block = { ...idOf(id), facts, rows: {} };
    for (const part of parts.filter((own) => sameBlock(own, block))) {
      const { key, rowsOf } = await readKeys(part, exported, location);
      const changed = await changedTensor(part);
      if (changed)
        throw new GoldensError(
          `"${changed}" of ${blockName(id)} in ${location} does not match its checksum. Export it again, and save a kernel's output in another file.`,
        );
      for (const role of facts?.bank ? [...judged, ...inside] : (["input", ...judged] as const)) {
        const name = tensorName(role);
        if (role !== "output" && !part.tensors.has(name)) continue;
        const rows = await rowsOf(name);
        block.rows[role] = [...(block.rows[role] ?? []), ...key(part.tensors.get(name)!, rows)];
      }
      block.copies = part.tensors.get(copiesName);
      const weights = part.tensors.get(tensorName("valueWeights"));
      if (weights) block.rows.valueWeights = [{ case: part.cases[0]!, positions: Int32Array.of(0), tensor: weights }];
    }
    return block;
  }
  const blocks = [...new Map(parts.map((part) => [blockName(part), idOf(part)])).values()];
  return { location, kind: "export", cases, generations: [], blocks, readBlock, notes: [], manifest, exported };
}
