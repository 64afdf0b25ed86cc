import * as z from "zod";
import { median } from "../../harness/select.ts";
import { sum } from "../trace/units.ts";
import type { AllReduceSettings } from "./settings.ts";

/** What the worker prints for one token count. */
export const timingSchema = z.object({
  tokens: z.int(),
  ranks: z.array(z.object({ samplesUs: z.array(z.number()).min(1), wrong: z.int(), backends: z.array(z.string()) })),
});

export type SizeResult = ReturnType<typeof summariseSize>;

export function summariseSize(
  { tokens, ranks }: z.output<typeof timingSchema>,
  { tp, dtype, hidden_size }: Required<AllReduceSettings>,
) {
  const samplesUs = ranks[0]!.samplesUs.map((_, repeat) => Math.max(...ranks.map((rank) => rank.samplesUs[repeat]!)));
  const latencyUs = median(samplesUs);
  const bytes = tokens * hidden_size * (dtype === "float32" ? 4 : 2);
  const algorithmBandwidth = bytes / latencyUs / 1000;
  return {
    tokens,
    /** Of one rank's tensor. */
    bytes,
    /** The one that ran, which need not be the one asked for. */
    backend: [...new Set(ranks.flatMap(({ backends }) => backends))].join("+"),
    /** The time of a call on the slowest rank: its median over the repeats, and each repeat's. */
    latencyUs,
    samplesUs,
    /** In GB/s, as nccl-tests defines them. The bus bandwidth is the one to hold against the link's peak. */
    algorithmBandwidth,
    busBandwidth: (algorithmBandwidth * 2 * (tp - 1)) / tp,
    /** How many values differed from the true sum, over all ranks and calls. */
    wrongValues: sum(ranks, ({ wrong }) => wrong),
  };
}
