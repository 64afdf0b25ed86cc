import { blockName } from "../../goldens/run/block-id.ts";
import type { Copies } from "../../goldens/run-folder/manifest.ts";
import { concatRows } from "../../goldens/tensor/concat.ts";
import type { Tensor } from "../../goldens/tensor/tensor.ts";
import { type Exchange, mapResult } from "../engine/exchange.ts";
import { type BlockPins, bankPins } from "../plan/pins.ts";
import type { Recording } from "../recording.ts";
import { inGroups, longestCase, type PlannedCase } from "../suites/cases.ts";
import { runPass } from "./run-pass.ts";

/** Fewer copies leave one attention layer's figure to chance. */
export const copyBudget = { count: 8, rows: 128, decodeRows: 16 };

/** No longer than the suite's longest case, and with half as many decode steps as a case has at most. */
export function planCopies(cases: PlannedCase[]): Copies {
  const rows = Math.min(copyBudget.rows, longestCase(cases) - 1);
  const steps = cases.reduce((most, { steps }) => Math.max(most, steps), 0);
  const decodeRows = Math.min(copyBudget.decodeRows, steps >> 1, rows >> 1);
  const { promptIds } = cases[0]!;
  return {
    count: copyBudget.count,
    promptLength: rows - decodeRows,
    tokens: Array.from({ length: rows + 1 }, (_, at) => promptIds[at % promptIds.length]!),
  };
}

/** Runs the copies together. Blocks that are not wanted are dithered too, since a later one may take their selection. */
export function copiesPass(
  recording: Recording,
  copies: Copies,
  pins: BlockPins[],
  wanted: BlockPins[],
  into = recording.eager,
): Exchange {
  const { count, promptLength, tokens } = copies;
  const cases = Array.from({ length: count }, (_, at): PlannedCase => {
    const promptIds = tokens.slice(0, promptLength);
    // With a cached prefix in every other one, prefills of unequal length meet.
    return { name: `copy ${at + 1}`, promptIds, promptLength, steps: tokens.length - promptLength, warm: at % 2 === 1 };
  });
  recording.deal([cases.slice(0, count / 2), cases.slice(count / 2)], inGroups(recording.cases).length);
  recording.running = cases;
  const nothing = () => new Int32Array(tokens.length - 1);
  const banked = pins.filter(({ banks }) => banks);
  const plans = banked.map(
    (block) => [blockName(block), bankPins(block, block.banks, nothing).forCase(cases[0]!)] as const,
  );
  const parts = new Map(wanted.flatMap((block) => (block.banks ? [[blockName(block), [] as Tensor[]] as const] : [])));
  const exchange = runPass({
    kind: "copies",
    status: `running one prompt ${count} times, to tell faults from noise`,
    cases,
    forced: new Map(cases.map(({ name }) => [name, tokens.slice(promptLength)])),
    record: [...parts.keys()],
    plans: () => plans,
    async onRows(name, planned, roles) {
      const own = parts.get(name)!;
      own[cases.indexOf(planned)] = roles.copies!.tensor;
      if (Object.keys(own).length < count) return;
      const all = concatRows(own);
      if (recording.sawAll(name, all.shape[0]!, count * (tokens.length - 1)))
        await into.addCopies(into.blocks.get(name)!, all);
    },
  });
  return mapResult(exchange, () => {
    recording.running = [];
  });
}
