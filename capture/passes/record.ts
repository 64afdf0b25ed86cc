import { createHash } from "node:crypto";
import { routing } from "../../compare/judge/policy.ts";
import type { BlockFacts } from "../../goldens/run-folder/manifest.ts";
import { concatRows } from "../../goldens/tensor/concat.ts";
import { rowWidth, sliceRows, type Tensor, tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import { readBytes, readInts, readValues } from "../../goldens/tensor/values.ts";
import { groupBy } from "../../harness/group.ts";
import type { Roles } from "../engine/exchange.ts";
import type { Perform } from "../engine/probe.ts";
import { sampleRows } from "../plan/budget.ts";
import { coverExperts, type Offer } from "../plan/cover.ts";
import type { Banks } from "../plan/pins.ts";
import { filled, markPlaces, samplePlaces } from "../plan/positions.ts";
import type { Recording } from "../recording.ts";
import { givenTokens, goldenGroups } from "../reference.ts";
import type { PlannedCase } from "../suites/cases.ts";
import { type Forced, groupName, tokenPass } from "./tokens.ts";

/** A real row that may go into a bank. */
interface RealRow extends Offer {
  from: PlannedCase;
  position: number;
  tensors: { bankInput: Tensor; bankOutput?: Tensor; bankExpertIds?: Tensor };
}

/** Lets the golden decode freely, and takes real rows from its blocks for the banks. */
export async function recordPass(
  recording: Recording,
  perform: Perform,
): Promise<{ forced: Forced; banks: Map<BlockFacts, Banks> }> {
  const places = samplePlaces(recording.cases, sampleRows);
  const offers = new Map([...recording.blocks.keys()].map((name): [string, RealRow[]] => [name, []]));
  const forced: Forced = new Map();
  const refusals = new Map<string, string>();
  for (const group of goldenGroups(recording.target, recording.cases)) {
    const { generations, facts } = await perform(
      tokenPass(recording, "decode", {
        kind: offers.size > 0 ? "record" : "tokens",
        status: `generating ${groupName(group)}`,
        cases: group,
        forced: givenTokens(recording.target, group),
        plans: (planned) => [["every block", { keep: markPlaces(planned, filled(planned, 0), places, 1) }]],
        onRows: async (block, planned, roles) => void offers.get(block)!.push(...(await realRows(planned, roles))),
      }),
    );
    for (const { name, tokens } of generations) forced.set(name, tokens as number[]);
    for (const [name, { untapped }] of Object.entries(facts)) if (untapped) refusals.set(name, untapped);
  }
  const banks = new Map<BlockFacts, Banks>();
  for (const [name, block] of recording.blocks) {
    const rows = offers.get(name)!;
    if (!recording.sawAll(name, rows.filter(({ planned }) => planned).length, places.length, refusals.get(name)))
      continue;
    block.steadyAddends = true;
    banks.set(block, await storeBanks(recording, block, [...coverExperts(rows)]));
  }
  return { forced, banks };
}

async function realRows(
  from: PlannedCase,
  { bankInput, bankOutput, bankExpertIds, routingMargin }: Roles,
): Promise<RealRow[]> {
  if (!bankInput) return [];
  const ids = bankExpertIds ? await readInts(bankExpertIds.tensor) : new Int32Array();
  const width = bankExpertIds ? rowWidth(bankExpertIds.tensor) : 0;
  const margins = routingMargin && (await readValues(routingMargin.tensor));
  return Array.from(bankInput.positions, (position, row) => {
    const outputRow = bankOutput?.positions.indexOf(position) ?? -1;
    return {
      from,
      position,
      planned: outputRow >= 0,
      experts: ids.subarray(row * width, (row + 1) * width),
      nearTie: (margins?.[row] ?? 1) < routing.nearTie,
      tensors: {
        bankInput: sliceRows(bankInput.tensor, row, row + 1),
        bankOutput: bankOutput && outputRow >= 0 ? sliceRows(bankOutput.tensor, outputRow, outputRow + 1) : undefined,
        bankExpertIds: bankExpertIds && sliceRows(bankExpertIds.tensor, row, row + 1),
      },
    };
  });
}

/** A bank's rows are numbered in stored order: by case, then by position. */
async function storeBanks({ cases, writer }: Recording, block: BlockFacts, rows: RealRow[]): Promise<Banks> {
  const store = async (role: keyof RealRow["tensors"]) => {
    const parts: Tensor[] = [];
    const byCase = groupBy(
      rows.filter(({ tensors }) => tensors[role]),
      ({ from }) => from,
    );
    for (const planned of cases) {
      const own = byCase.get(planned)?.sort((a, b) => a.position - b.position);
      if (!own) continue;
      parts.push(concatRows(own.map(({ tensors }) => tensors[role]!)));
      await writer.addRows(
        block,
        role,
        planned.name,
        Int32Array.from(own, ({ position }) => position),
        parts.at(-1)!,
      );
    }
    return parts;
  };
  // A golden that added the same rows as they are had another residual stream, so it must get another id.
  const hash = createHash("sha256").update("steady addends");
  const joined = async (parts: Tensor[]) => {
    const tensor = concatRows(parts);
    const bytes = await readBytes(tensor);
    hash.update(bytes);
    return tensorFromBytes(tensor.dtype, tensor.shape, bytes);
  };
  await store("bankExpertIds");
  const [input, output] = [await joined(await store("bankInput")), await joined(await store("bankOutput"))];
  return { input, output, id: hash.digest("hex").slice(0, 16), steady: block.steadyAddends };
}
