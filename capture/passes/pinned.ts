import { blockName, byDepth } from "../../goldens/run/block-id.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import type { BlockRows } from "../block-rows.ts";
import { type Exchange, mapResult, packTensor } from "../engine/exchange.ts";
import { steadyAddends } from "../plan/addends.ts";
import type { BlockPins } from "../plan/pins.ts";
import { absentStream, type Window } from "../plan/window.ts";
import type { Recording } from "../recording.ts";
import { type PlannedCase, rowCount } from "../suites/cases.ts";
import { runPass } from "./run-pass.ts";
import { type Forced, groupName } from "./tokens.ts";

export async function* sendBanks(pins: BlockPins[], window?: Window): AsyncGenerator<Exchange> {
  const [addendsOf, streamAt] = [steadyAddends(), absentStream(window)];
  for (const { banks, ...id } of pins.toSorted(byDepth)) {
    if (!banks) continue;
    const addends = banks.steady ? await addendsOf(banks.output) : undefined;
    const stream = addends && (await streamAt(id.layer, addends));
    const packed: Record<string, object> = {};
    for (const [name, tensor] of Object.entries({ input: banks.input, output: banks.output, addends, stream }))
      if (tensor) packed[name] = await packTensor(tensor);
    yield { status: "sending the banks", request: { op: "bank", block: blockName(id), banks: packed }, onResult() {} };
  }
}

export interface PinnedPass {
  group: PlannedCase[];
  forced: Forced;
  pins: BlockPins[];
  /** The pinned blocks whose rows are wanted. The others only keep the residual stream as the golden had it. */
  wanted: BlockPins[];
  /** Where its rows go, if not with the eager engine's. */
  into?: BlockRows;
  /** For the pass that measures rounding noise: how far to shake the banks. */
  jitter?: number;
}

export function pinnedPass(recording: Recording, pass: PinnedPass): Exchange {
  const { group, forced, pins, wanted, jitter, into = recording.eager } = pass;
  recording.running = group;
  const byName = new Map(wanted.map((block) => [blockName(block), block]));
  const rowsSeen = new Map<string, number>();
  const exchange = runPass({
    kind: "pin",
    status: `${jitter ? "measuring rounding noise" : "running pinned blocks"} on ${groupName(group)}`,
    cases: group,
    forced,
    jitter,
    record: [...byName.keys()],
    plans: (planned) => pins.map((block) => [blockName(block), block.forCase(planned)]),
    async onRows(name, planned, roles) {
      rowsSeen.set(name, (rowsSeen.get(name) ?? 0) + (roles.outputSketch?.positions.length ?? 0));
      if (roles.routingMargin && (await readValues(roles.routingMargin.tensor)).some(Number.isNaN))
        Object.assign(recording.blocks.get(name) ?? {}, { noMargins: true });
      for (const [role, rows] of Object.entries(roles)) await into.add(byName.get(name)!, role, planned.name, rows);
    },
  });
  return mapResult(exchange, ({ facts, schedules, steps }) => {
    if (jitter) return;
    recording.batches.add(into.compiled ? "compiled" : "pinned", group, steps);
    if (!into.compiled) for (const [at, planned] of group.entries()) planned.schedule = schedules[at];
    for (const [name, { layer, site, banks }] of byName) {
      if (site === "head") into.blocks.set(name, { layer, site });
      const block = into.blocks.get(name);
      // A block that this model lacks is for `compare` to report.
      if (!block) continue;
      const expected = group.reduce((sum, planned) => sum + (site === "head" ? planned.steps : rowCount(planned)), 0);
      const seen = rowsSeen.get(name) ?? 0;
      if (!recording.sawAll(name, seen, expected, facts[name]?.untapped) && seen === 0) continue;
      const [before, now] = [block.rankSpread, facts[name]?.rankSpread];
      const rankSpread = now && {
        arrival: Math.max(now.arrival, before?.arrival ?? 0),
        output: Math.max(now.output, before?.output ?? 0),
      };
      for (const gap of facts[name]?.insideGaps ?? [])
        recording.note(`the inside of ${name} was not wholly recorded: ${gap}`);
      Object.assign(
        block,
        { rankSpread, inside: facts[name]?.inside ?? block.inside },
        facts[name]?.insideGaps && { deep: true },
        banks?.id && { bank: banks.id, bankRows: banks.input.shape[0] },
      );
      into.recorded.add(name);
    }
  });
}
