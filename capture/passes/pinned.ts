import { blockName } from "../../goldens/run/block-id.ts";
import { readValues } from "../../goldens/tensor/values.ts";
import { ranges } from "../../harness/format.ts";
import type { BlockRows } from "../block-rows.ts";
import { type Exchange, mapResult, packTensor, type Roles } from "../engine/exchange.ts";
import { banksToSend } from "../plan/banks.ts";
import type { BlockPins } from "../plan/pins.ts";
import { behindGaps, layersOf, unknownStream, type Window } from "../plan/window.ts";
import type { Recording } from "../recording.ts";
import { type PlannedCase, rowCount } from "../suites/cases.ts";
import { runPass } from "./run-pass.ts";
import { type Forced, groupName } from "./tokens.ts";

export async function* sendBanks(pins: BlockPins[], window?: Window): AsyncGenerator<Exchange> {
  for await (const [block, tensors] of banksToSend(pins, window)) {
    const banks: Record<string, object> = {};
    for (const [name, tensor] of Object.entries(tensors)) banks[name] = await packTensor(tensor);
    yield { status: "sending the golden's rows", request: { op: "bank", block, banks }, onResult() {} };
  }
}

/** The roles that hold the residual stream, or what the modules between blocks make of it. */
const ofStream = /^(arrival|watched\/between\/)/;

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
  window?: Window;
  /** Gets the rows that `CasePins.stream` asks for. */
  onStream?(block: string, planned: PlannedCase, rows: Roles[string]): void;
}

export function pinnedPass(recording: Recording, pass: PinnedPass): Exchange {
  const { group, forced, pins, wanted, jitter, window, into = recording.eager } = pass;
  recording.running = group;
  const byName = new Map(wanted.map((block) => [blockName(block), block]));
  const rowsSeen = new Map<string, number>();
  // Behind an absent layer whose part of the stream nobody supplies, what arrives at a block means nothing.
  const [blindFrom = Infinity] = window && !window.supplied ? behindGaps(layersOf(into.blocks.values())) : [];
  const blind = layersOf(wanted).filter((layer) => layer >= blindFrom);
  const exchange = runPass({
    kind: "pin",
    status: `${jitter ? "measuring rounding noise" : "running each block by itself"} on ${groupName(group)}`,
    cases: group,
    forced,
    jitter,
    record: [...byName.keys()],
    plans: (planned) => pins.map((block) => [blockName(block), block.forCase(planned)]),
    async onRows(name, planned, { stream, ...roles }) {
      const block = byName.get(name)!;
      const isBlind = blind.includes(block.layer);
      if (isBlind)
        recording.note(
          `what arrives at layer ${ranges(blind)} is not judged, since earlier layers were not loaded, and ${unknownStream}`,
        );
      if (stream) pass.onStream?.(name, planned, stream);
      rowsSeen.set(name, (rowsSeen.get(name) ?? 0) + (roles.outputSketch?.positions.length ?? 0));
      if (roles.routingMargin && (await readValues(roles.routingMargin.tensor)).some(Number.isNaN))
        Object.assign(into.blocks.get(name) ?? {}, { noMargins: true });
      for (const [role, rows] of Object.entries(roles))
        if (!(isBlind && ofStream.test(role))) await into.add(block, role, planned.name, rows);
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
