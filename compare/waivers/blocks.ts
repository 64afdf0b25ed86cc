import type { BlockWaiver, Waiver } from "../../harness/config/gate.ts";
import { type Alarm, addRemark, type Check, type CheckedBlock, isFirm } from "../judge/alarm.ts";
import type { BlockCase } from "../judge/basis.ts";
import { examine, type TensorCase } from "../judge/examine.ts";
import type { Overrides } from "../judge/limits.ts";
import { judging } from "../judge/sample.ts";
import { findingOf } from "../judge/settle.ts";
import { keep, largest, pick } from "../measure/statistics.ts";
import type { Part } from "../result.ts";
import { type Claim, claim, needless, refusal } from "./outcome.ts";
import { coversBlock, coversRow, isForBlocks, rowsOf } from "./place.ts";

export interface WaiverOptions extends Overrides {
  waivers?: Waiver[];
}

/** Faults that a bound on rows' errors says nothing about. */
const unwaivable: Partial<Record<Check, string>> = {
  "non-finite": "NaN",
  routing: "routing",
  selection: "a selection",
  ranks: "ranks that disagree",
  input: "an input that is not pinned",
};

function waiversOf(block: CheckedBlock, part: Part, { waivers = [] }: WaiverOptions): BlockWaiver[] {
  return waivers.filter(isForBlocks).filter((waiver) => waiver.part === part && coversBlock(waiver, block));
}

/** Marks the alarms that waivers cover. The other rows are checked again, so that a second fault fails as it would alone. */
export async function waiveRows(block: CheckedBlock, tensors: BlockCase, options: WaiverOptions): Promise<Claim[]> {
  const claims: Claim[] = [];
  for (const part of ["input", "output"] as const) {
    const [waivers, tensor] = [waiversOf(block, part, options), part === "input" ? tensors.arrival : tensors.output];
    const all = block.alarms.filter((alarm) => alarm.part === part && alarm.key === undefined);
    const fault = all.map((alarm) => isFirm(alarm) && unwaivable[alarm.check]).find(Boolean);
    const alarms = all.filter(({ shape }) => shape);
    const own = fault
      ? waivers.map((waiver) => refusal(waiver, fault))
      : alarms.length > 0 && waivers.length > 0
        ? await waive(block, alarms, tensor!, waivers, options)
        : [];
    const why = own.some(({ state }) => state === "applied")
      ? "this is besides what is waived there"
      : (own.find(({ state }) => state !== "unused") ?? own[0])?.why;
    for (const alarm of why ? block.alarms : []) if (alarm.part === part) addRemark(alarm, why!);
    claims.push(...own);
  }
  return claims;
}

async function waive(
  block: CheckedBlock,
  alarms: Alarm[],
  tensor: TensorCase,
  waivers: BlockWaiver[],
  overrides: Overrides,
): Promise<Claim[]> {
  const { sample } = tensor;
  const rowsWhere = (some: BlockWaiver[], covered: boolean) =>
    keep(sample.judged, (row) => some.some((waiver) => coversRow(waiver, sample, row)) === covered);
  // Column sums run over all rows, so they say nothing about a part of them.
  const alarmsIn = async (judged: Int32Array) =>
    judged.length === sample.judged.length
      ? alarms
      : (await examine({ ...tensor, sample: { ...judging(sample, judged), columns: undefined } }, overrides)).alarms;
  const clears = async (some: BlockWaiver[]) => {
    const rest = await alarmsIn(rowsWhere(some, false));
    return some.length > 0 && (alarms.some(isFirm) ? !rest.some(isFirm) : rest.length === 0);
  };

  const failure = findingOf(block, alarms.find(({ doubt }) => !doubt?.noise) ?? alarms[0]!);
  const claims = new Map<BlockWaiver, Claim>();
  for (const waiver of waivers) {
    const rows = rowsWhere([waiver], true);
    const finding = { ...failure, place: failure.place + rowsOf(waiver) };
    if ((await alarmsIn(rows)).length > 0)
      claims.set(waiver, claim(waiver, largest(pick(sample.error, rows)), [finding]));
  }
  const valid = [...claims.keys()].filter((waiver) => claims.get(waiver)!.state === "applied");
  let needed = (await clears(valid)) ? valid : [];
  for (const waiver of needed.toReversed()) {
    const rest = needed.filter((other) => other !== waiver);
    if (await clears(rest)) needed = rest;
  }
  const why = needed.length > 0 ? "other waivers cover the failure" : "rows outside the waiver fail too";
  for (const waiver of valid) if (!needed.includes(waiver)) claims.set(waiver, needless(waiver, why));
  if (needed.length > 0) {
    block.alarms.push(...(await alarmsIn(rowsWhere(needed, false))));
    for (const alarm of alarms) alarm.waived = true;
  }
  return [...claims.values()];
}

/** The copies hold waived rows too. What only they show has no rows of its own, so it takes a waiver of the whole block. */
export function waiveCopies(block: CheckedBlock, options: WaiverOptions): Claim[] {
  const alarm = block.alarms.find(({ check }) => check === "copies");
  if (!alarm) return [];
  const ofRows = block.alarms.filter(({ part, shape }) => part === "output" && shape);
  const whole = waiversOf(block, "output", options).filter((waiver) => ofRows.length === 0 && !rowsOf(waiver));
  const claims = whole.map((waiver) =>
    claim(waiver, block.result.output!.worst?.error ?? 0, [findingOf(block, alarm)]),
  );
  const applied = claims.find(({ state }) => state === "applied");
  alarm.waived = applied !== undefined || ofRows.some(({ waived }) => waived);
  if (!applied && claims[0]) addRemark(alarm, claims[0].why);
  return applied ? [applied] : claims;
}
