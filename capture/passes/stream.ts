import { blockName } from "../../goldens/run/block-id.ts";
import { sliceRows, type Tensor } from "../../goldens/tensor/tensor.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import { type Exchange, mapResult } from "../engine/exchange.ts";
import { steadyAddends } from "../plan/addends.ts";
import type { BlockPins } from "../plan/pins.ts";
import type { Recording } from "../recording.ts";
import { type PinnedPass, pinnedPass } from "./pinned.ts";

/** Two roundings of bfloat16. Steady addends lose less than one on their whole way. */
const plainError = 2 ** -7;

/**
 * A golden's pinned pass that also finds the layers whose residual stream is the embedding plus the blocks' addends. A
 * replay can start at those. A port cannot vouch for that itself, since a fault would look like another kind of stream.
 */
export function pinnedPassWithStream(recording: Recording, pass: PinnedPass): Exchange {
  const banked = pass.pins.filter(({ banks }) => banks);
  const firsts = new Set(banked.filter(({ layer }, at) => layer !== banked[at - 1]?.layer));
  const sampled = (block: BlockPins): BlockPins => ({
    ...block,
    forCase: (planned) => ({ ...block.forCase(planned), stream: new Int32Array() }),
  });
  const samples = new Map<string, Tensor>();
  let bankRow = 0;
  const exchange = pinnedPass(recording, {
    ...pass,
    pins: pass.pins.map((own) => (firsts.has(own) ? sampled(own) : own)),
    onStream(block, planned, { positions, tensor }) {
      samples.set(block, tensor);
      bankRow = banked[0]!.forCase(planned).output![positions[0]!]!;
    },
  });
  return mapResult(exchange, async () => {
    const [addendsOf, embedding] = [steadyAddends(), banked[0]?.layer === 0 && samples.get(blockName(banked[0]))];
    if (!embedding) return;
    const sum = Float64Array.from(await readValues(embedding)).subarray(0, embedding.shape.at(-1));
    for (const block of banked) {
      const sample = samples.get(blockName(block));
      if (sample && holds(await readValues(sample), sum)) recording.blocks.get(blockName(block))!.plainStream = true;
      const addends = await readValues(await addendsOf(sliceRows(block.banks!.output, bankRow, bankRow + 1)));
      for (let at = 0; at < sum.length; at++) sum[at]! += addends[at]!;
    }
  });
}

/** Whether either of a sample's two readings is this row. */
function holds(readings: ArrayLike<number>, row: Float64Array): boolean {
  const square = (value: (own: number, at: number) => number) =>
    row.reduce((sum, own, at) => sum + value(own, at) ** 2, 0);
  const most = plainError ** 2 * square((own) => own);
  return [0, row.length].some((start) => square((own, at) => own - readings[start + at]!) <= most);
}
