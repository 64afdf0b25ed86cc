import { blockName, idOf } from "../../goldens/run/block-id.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import type { BlockResult, Finding, Status, TensorResult } from "../result.ts";
import type { Alarm, CheckedBlock } from "./alarm.ts";
import { nearestTo } from "./basis.ts";
import { type Outcome, outcomeOf } from "./downgrades.ts";
import { rows as policy } from "./policy.ts";

interface Settled extends Alarm {
  outcome: Outcome;
  reason?: string;
}

const gravity: Outcome[] = ["fail", "inconclusive", "inherits", "waived", "set aside"];

/** The first of the gravest, and among those one that is in no doubt. */
function gravest(alarms: Settled[]): Settled | undefined {
  const rank = ({ outcome, doubt }: Settled) => 2 * gravity.indexOf(outcome) + Number(doubt !== undefined);
  return alarms.toSorted((a, b) => rank(a) - rank(b))[0];
}

/** Gives every alarm its outcome, in the order of a forward pass. All statuses and findings follow from those. */
export function settleBlocks(blocks: CheckedBlock[], measured: CheckedBlock[], exact = false) {
  const behind = { failure: false, wrongStream: false };
  return blocks.map((block) => {
    const context = { block, nearby: block.alarms.length > 0 ? nearestTo(block, measured) : [], behind, exact };
    const alarms: Settled[] = [];
    for (const part of ["input", "output"]) {
      const own = block.alarms.filter((alarm) => alarm.part === part);
      alarms.push(...own.map((alarm) => ({ ...alarm, ...outcomeOf(alarm, context) })));
      behind.failure ||= alarms.some(({ outcome }) => outcome === "fail");
    }
    // Pinning a block's output does not restore the residual stream, so a wrong embedding shows at every later arrival.
    const { arrival } = block.result;
    if (arrival)
      behind.wrongStream =
        alarms.some(({ part, check, waived }) => part === "input" && check !== "ranks" && !waived) ||
        (behind.wrongStream && (arrival.worst?.error ?? 0) > policy.stillWrong * arrival.rowLimit);
    return { result: withStatuses(block.result, alarms), findings: findingsOf(block, alarms) };
  });
}

function withStatuses(result: BlockResult, alarms: Settled[]): BlockResult {
  const statusOf = (own: Settled[], otherwise: Status, ifSetAside = otherwise) => {
    const { outcome = otherwise } = gravest(own) ?? {};
    return outcome === "set aside" ? ifSetAside : outcome;
  };
  const settled = (tensor: TensorResult, part: Alarm["part"], key?: string): TensorResult => {
    const own = alarms.filter((alarm) => alarm.part === part && alarm.key === key);
    return { ...tensor, status: statusOf(own, tensor.status, key === undefined ? tensor.status : "inconclusive") };
  };
  const { status, arrival, output, others } = result;
  return {
    ...result,
    status: statusOf(alarms, status),
    arrival: arrival && settled(arrival, "input"),
    output: output && settled(output, "output"),
    others:
      others && Object.fromEntries(Object.entries(others).map(([key, own]) => [key, settled(own, "output", key)])),
  };
}

function findingsOf(block: CheckedBlock, alarms: Settled[]): Finding[] {
  return (["input", "output"] as const).flatMap((part) => {
    const alarm = gravest(alarms.filter((own) => own.part === part));
    if (alarm?.outcome !== "fail" && alarm?.outcome !== "inconclusive") return [];
    const finding = { ...findingOf(block, alarm), verdict: alarm.outcome };
    if (alarm.reason) finding.message += `, ${alarm.reason}`;
    if (part === "input") return finding;
    const { suspect } = block.facts.candidate ?? {};
    if (suspect && alarm.outcome === "fail") finding.message += `; ${suspect}`;
    return block.goldenAtFault ? { ...finding, patterns: [...finding.patterns, "golden-at-fault" as const] } : finding;
  });
}

/** The failure that an alarm is, where nothing downgrades it. */
export function findingOf(block: BlockId, { part, key, words, evidence }: Alarm): Finding {
  const tensor = part === "input" ? "the input of " : key === undefined ? "" : `"${key}" of `;
  return { place: tensor + blockName(block), block: { ...idOf(block), part }, verdict: "fail", ...words, evidence };
}
