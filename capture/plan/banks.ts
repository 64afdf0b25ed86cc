import { blockName, byDepth } from "../../goldens/run/block-id.ts";
import type { Tensor } from "../../goldens/tensor/tensor.ts";
import { readNative, tensorFromArray } from "../../goldens/tensor/values.ts";
import { steadyAddends } from "./addends.ts";
import type { BlockPins } from "./pins.ts";
import type { Window } from "./window.ts";

type SentBanks = {
  input: Tensor;
  output: Tensor;
  /** What the model goes on with, in place of the output bank's rows. */
  addends?: Tensor;
  /** For the first block behind absent layers: what those would have added to the stream, by row of the output bank. */
  stream?: Tensor;
};

/** What the probe gets for each block, in the model's order. */
export async function* banksToSend(pins: BlockPins[], window?: Window): AsyncGenerator<[string, SentBanks]> {
  const addendsOf = steadyAddends();
  let absent: Float32Array | undefined;
  for (const { banks, ...id } of pins.toSorted(byDepth)) {
    if (!banks) continue;
    const sent: SentBanks = { input: banks.input, output: banks.output };
    if (banks.steady) sent.addends = await addendsOf(banks.output);
    if (sent.addends && window?.supplied && !window.layers.includes(id.layer)) {
      const values = await readNative(sent.addends);
      absent ??= new Float32Array(values.length);
      for (let at = 0; at < absent.length; at++) absent[at]! += values[at]!;
    } else if (absent) {
      sent.stream = tensorFromArray(absent, banks.output.shape);
      absent = undefined;
    }
    yield [blockName(id), sent];
  }
}
