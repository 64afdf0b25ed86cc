import { GoldensError } from "../../harness/errors.ts";
import { blockName } from "../run/block-id.ts";
import { inputFill } from "../run/fill.ts";
import type { Block, Run } from "../run/run.ts";
import { concatRows } from "../tensor/concat.ts";
import { encodeValues, filledTensor } from "../tensor/convert.ts";
import { rowWidth } from "../tensor/tensor.ts";
import { readValues } from "../tensor/values.ts";
import type { InputRow } from "./inputs.ts";
import { randomBits } from "./random.ts";

const reach = Math.fround(0.147);

/** What the probe's `dither.py` fed the block, bit for bit. The copies are numbered as cases after the run's own. */
export async function copyRows({ location, manifest, cases }: Run, block: Block): Promise<InputRow[]> {
  if (!manifest?.copies || !block.copies || !block.rows.bankInput)
    throw new GoldensError(
      `${location} has no copies of ${blockName(block)}. Leave out --copies, or capture it again.`,
    );
  const { count, promptLength, tokens } = manifest.copies;
  const stored = concatRows(block.rows.bankInput.map(({ tensor }) => tensor));
  const [bank, width, { dtype }] = [await readValues(stored), rowWidth(stored), stored];
  if (dtype !== "BF16" && dtype !== "F16" && dtype !== "F32")
    throw new GoldensError(`the bank of ${blockName(block)} in ${location} is ${dtype}, which has no copies`);
  const fill = inputFill({ promptIds: tokens.slice(0, promptLength) }, block.site, tokens.length - 1, stored.shape[0]!);

  return Array.from({ length: count }, (_, copy) => {
    const spread = (index: number) => (randomBits((copy + 1) * 2 ** 40 + index) >>> 16) / 2 ** 15 - 1;
    const tensor = filledTensor(dtype, [fill.length, width], async (first, length, bytes) => {
      const byColumn = new Float32Array(width).map((_, column) => spread(column));
      const values = new Float32Array(length).map((_, offset) => {
        const [at, column] = [first + offset, (first + offset) % width];
        const factor = Math.fround(1 + Math.fround(reach * (spread(width + at) + byColumn[column]!)));
        return bank[fill[Math.floor(at / width)]! * width + column]! * factor;
      });
      bytes.set(encodeValues(dtype, values));
    });
    return Array.from(fill, (_, position): InputRow => {
      const place = { case: cases.length + copy, position };
      return { ...place, input: { tensor, row: position }, expectedAt: place };
    });
  }).flat();
}
