import type { CallRows, Layout } from "../run/call-layout.ts";
import type { DumpCalls, Run } from "../run/run.ts";
import { placeRows, realRows } from "./layout/calls.ts";

/** Stated positions tell the most, then a list of prompts, then more calls. */
function knowledge({ found }: DumpCalls, { generations }: Run): number {
  return (
    2 * Number(found.every(({ positions }) => positions)) + Number(generations.length > 0) + 1 - 1 / (1 + found.length)
  );
}

function fits(found: CallRows, own: Layout, { calls }: Layout): boolean {
  const call = calls.get(found.call);
  if (!call) return false;
  // Further rows with positions of their own are another prompt in the batch, and no padding.
  return found.positions
    ? placeRows(found, call) !== undefined && realRows(own.calls.get(found.call)!) <= realRows(call)
    : [realRows(call), call.positions.length].includes(found.rows);
}

function borrow(run: Run, lender: Run): Run {
  const [own, lent] = [run.dumpCalls, lender.dumpCalls];
  if (!own?.found.length || !lent || knowledge(own, run) >= knowledge(lent, lender)) return run;
  const prompts = ({ generations }: Run) => generations.map(({ promptIds }) => promptIds).join(";");
  if (run.generations.length > 0 && prompts(run) !== prompts(lender)) return run;
  if (!own.found.every((found) => fits(found, own.layout, lent.layout))) return run;
  const notes = [`rows were aligned with those of ${lender.location} by call number and shape`];
  return { ...run, ...own.laidOutBy({ ...lent.layout, notes }) };
}

/**
 * Lets a dump that has no positions, no list of prompts or only some calls take its layout from the other dump,
 * where each of its calls has the same rows there. Other runs come back as they are.
 */
export function shareCallLayout(golden: Run, candidate: Run): [Run, Run] {
  return [borrow(golden, candidate), borrow(candidate, golden)];
}
