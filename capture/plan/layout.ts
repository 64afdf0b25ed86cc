import type { Tensor } from "../../goldens/tensor/tensor.ts";
import type { ReplayPlan } from "../replay.ts";
import { inGroups, type PlannedCase } from "../suites/cases.ts";
import { banksToSend } from "./banks.ts";
import { type BlockPins, keep } from "./pins.ts";

/** A request's rows in a decode step: its token, and more drafts than any drafter proposes. */
const decodeRows = 16;

/** The sizes of the taps' buffers. A graph holds their addresses, so they must be known before the model is loaded. */
export async function tapLayout({ pins, wanted, planned: cases, copies, window }: ReplayPlan) {
  const sizeOf = ({ dtype, shape }: Tensor) => ({ dtype, shape });
  const banks: Record<string, object> = {};
  for await (const [name, { input, output, addends = output, stream }] of banksToSend(pins, window))
    banks[name] = { input: sizeOf(input), output: sizeOf(addends), ...(stream && { stream: sizeOf(stream) }) };
  const tapped = wanted.filter((block) => block.banks);
  const atSite = (site: string) => tapped.filter((block) => block.site === site);
  const rowsOf = (level: number) => (level === keep.outputAndArrival ? 2 : level);
  return {
    banks,
    room: {
      values: mostInAStep(tapped, cases, rowsOf),
      attn: mostInAStep(atSite("attn"), cases, Math.sign),
      moe: mostInAStep(atSite("moe"), cases, Math.sign),
    },
    dither: { copies: copies?.count ?? 0, positions: copies?.tokens.length ?? 0 },
  };
}

/** A step holds cases of one group, and of each either prompt rows or a few decode rows. */
function mostInAStep(blocks: BlockPins[], cases: PlannedCase[], rowsOf: (level: number) => number): number {
  const total = (values: number[]) => values.reduce((sum, value) => sum + value, 0);
  const ofCase = (planned: PlannedCase) => {
    const levels = blocks.map((block) => block.forCase(planned).keep);
    const kept = Array.from(levels[0] ?? [], (_, at) => total(levels.map((own) => rowsOf(own[at]!))));
    const decodes = kept.splice(planned.promptLength).sort((a, b) => b - a);
    return Math.max(total(kept), total(decodes.slice(0, decodeRows)));
  };
  return inGroups(cases).reduce((most, group) => Math.max(most, total(group.map(ofCase))), 0);
}
