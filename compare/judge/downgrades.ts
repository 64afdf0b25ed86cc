import { shellWord } from "../../harness/shell.ts";
import type { Alarm, CheckedBlock } from "./alarm.ts";
import { swapError } from "./allowances.ts";
import { drift, selection } from "./policy.ts";

/** `set aside`: no finding, and the account lists it. */
export type Outcome = "fail" | "inconclusive" | "inherits" | "waived" | "set aside";

export interface Context {
  block: CheckedBlock;
  nearby: CheckedBlock[];
  /** What a forward pass met before this alarm: any failure, and an arrival whose error the residual stream carries on. */
  behind: { failure: boolean; wrongStream: boolean };
  exact: boolean;
}

/** Where it applies, a reason for the report or else `true`. */
type Applies = (alarm: Alarm, context: Context) => string | boolean | undefined;

/** The only place where an alarm becomes less than a failure. The first row that applies decides. */
const downgrades: [Outcome, Applies][] = [
  ["waived", ({ waived }) => waived],
  ["set aside", ({ rare }) => rare],
  ["inherits", (_, { block, behind }) => behind.failure && !block.result.pinned],
  ["inherits", ({ part }, { block, behind }) => behind.wrongStream && (part === "input" || block.site === "head")],
  ["inconclusive", nonFiniteState],
  ["set aside", (alarm, context) => isOther(alarm, context) && (Boolean(alarm.doubt) || isLayout(alarm, context))],
  ["inconclusive", ({ doubt }) => doubt?.reason],
  ["inconclusive", noInput],
  ["inconclusive", ofRows(earlierInput)],
  ["inconclusive", ofRows(unseenTies)],
  ["inconclusive", ofRows(unseenSwaps)],
  ["inconclusive", suspectGolden],
  ["inconclusive", ({ part }, { block }) => part === "output" && block.goldenAtFault],
];

export function outcomeOf(alarm: Alarm, context: Context): { outcome: Outcome; reason?: string } {
  for (const [outcome, applies] of downgrades) {
    const reason = applies(alarm, context);
    if (reason) return { outcome, reason: reason === true ? undefined : reason };
  }
  return { outcome: "fail" };
}

/** For a downgrade that only an output's wrong rows can get, and not under `--exact`. */
function ofRows(applies: Applies): Applies {
  return (alarm, context) => alarm.part === "output" && alarm.shape && !context.exact && applies(alarm, context);
}

/** A dump's tensor that plays no known role. */
function isOther({ key, check }: Alarm, { exact }: Context): boolean {
  return key !== undefined && check !== "input" && !exact;
}

/** The output, which is judged, shows whether another layout or order does any harm. */
function isLayout({ key, shape }: Alarm, { block }: Context): boolean {
  return block.state.includes(key!) || Boolean(shape?.permuted);
}

function nonFiniteState(alarm: Alarm, context: Context) {
  const applies = alarm.check === "non-finite" && isOther(alarm, context) && isLayout(alarm, context);
  return applies && `but if they lie in slots that nothing reads, leave it out with --ignore ${shellWord(alarm.key!)}`;
}

function noInput({ shape }: Alarm, { block }: Context) {
  const applies = shape && !block.result.pinned && block.worstInput === undefined;
  return applies && "but the files hold no input to hold it against";
}

/** Free-running attention reads the rows before it too. */
function earlierInput({ shape, evidence }: Alarm, { block: { site, worstInput = 0 } }: Context) {
  if (site !== "attn") return undefined;
  if (shape!.inOnePage && evidence!.value < worstInput)
    return "which could come from an earlier row whose input is further off";
  const applies = shape!.scattered && worstInput > drift.unrelated;
  return applies && "but some rows' inputs are unrelated, as when rows are paired wrongly: dump the positions";
}

function unseenTies({ shape }: Alarm, { block: { site, picksUnknown } }: Context) {
  const applies = site === "moe" && picksUnknown && shape!.scattered;
  return applies && "which near-ties in routing could explain: the files hold no expert ids";
}

function unseenSwaps({ shape, key, evidence }: Alarm, { block, nearby }: Context) {
  const { site, hiddenPicks, picksUnknown, result } = block;
  if (site !== "attn" || key !== undefined || shape!.scaled) return undefined;
  if (hiddenPicks && (shape!.scattered || evidence!.value < swapError(hiddenPicks, selection.least)))
    return "which near-ties in the top-k could explain: the files name cache slots, not positions";
  // A sparse model's near-ties put a few wild rows, at other positions, into most layers.
  const wild = nearby.filter((other) => other.result.pinned && other.levels.output!.worst > result.output!.rowLimit);
  const positions = new Set([block, ...wild].map((own) => own.result.output!.worst?.position));
  const applies = picksUnknown && shape!.scattered && positions.size >= selection.wildPositions;
  return applies && "which near-ties in a sparse model's top-k could explain: the files hold no selection by position";
}

function suspectGolden({ part }: Alarm, { block: { facts } }: Context) {
  return part === "output" && facts.golden?.suspect && `but the golden is suspect here: ${facts.golden.suspect}`;
}
