import type { Waiver } from "../../harness/config/gate.ts";
import { percent } from "../../harness/format.ts";
import type { Finding, WaiverResult } from "../result.ts";
import { figure } from "../tokens/checks/sentence.ts";
import { isForBlocks, placeOf } from "./place.ts";

/** One meeting of a waiver with a failure in its place. */
export interface Claim {
  waiver: Waiver;
  state: WaiverResult["state"];
  /** Why the failure stands, or how much room is left. */
  why: string;
  /** The measure that the bound holds for. */
  worst?: number;
  waived: Finding[];
}

/** The state of a waiver with several claims is the first of these that any has. */
const precedence = ["expired", "refused", "exceeded", "applied", "unused"] as const;

export function hasExpired({ expires }: Waiver): boolean {
  return new Date().toISOString().slice(0, 10) > expires;
}

function sized(waiver: Waiver, value: number): string {
  return isForBlocks(waiver) ? percent(value) : figure(value);
}

/** Holds a failure against a waiver's date and bound. */
export function claim(waiver: Waiver, worst: number, findings: Finding[]): Claim {
  const measured = `${isForBlocks(waiver) ? "the worst row's error" : "the worst step's KL"} is ${sized(waiver, worst)}`;
  const bound = `the waiver's bound of ${sized(waiver, waiver.bound)}`;
  const common = { waiver, worst, waived: [] };
  if (hasExpired(waiver)) return { ...common, state: "expired", why: `the waiver expired on ${waiver.expires}` };
  return worst <= waiver.bound
    ? { ...common, state: "applied", why: `${measured}, within ${bound}`, waived: findings }
    : { ...common, state: "exceeded", why: `${measured}, beyond ${bound}` };
}

export function refusal(waiver: Waiver, fault: string): Claim {
  return { waiver, state: "refused", why: `no waiver covers ${fault}`, waived: [] };
}

export function needless(waiver: Waiver, why: string): Claim {
  return { waiver, state: "unused", why, waived: [] };
}

/** What became of each waiver. With `layers`, those for other places are left out, since nothing there was judged. */
export function waiverResults(waivers: Waiver[], claims: Claim[], layers?: number[]): WaiverResult[] | undefined {
  const inScope = (waiver: Waiver) =>
    !layers ||
    claims.some((own) => own.waiver === waiver) ||
    (isForBlocks(waiver) && Array.isArray(waiver.layer) && waiver.layer.every((layer) => layers.includes(layer)));
  const results = waivers.filter(inScope).map((waiver): WaiverResult => {
    const own = claims.filter((other) => other.waiver === waiver);
    const [telling] = own.toSorted(
      (a, b) => precedence.indexOf(a.state) - precedence.indexOf(b.state) || (b.worst ?? 0) - (a.worst ?? 0),
    );
    const idle = hasExpired(waiver)
      ? { state: "expired" as const, why: `it expired on ${waiver.expires}, and nothing needs it` }
      : { state: "unused" as const, why: "this comparison found nothing there that it could waive" };
    const { state, why } = telling ?? idle;
    const { reason, bound, expires } = waiver;
    const findings = own.flatMap(({ waived }) => waived);
    return { place: placeOf(waiver), state, message: why, reason, bound, expires, findings };
  });
  return results.length > 0 ? results : undefined;
}
