import { count } from "../../../harness/format.ts";
import type { Generation } from "../../logprobs/generation.ts";
import type { Case } from "../../run/run.ts";
import type { DumpedBlock } from "../dump.ts";
import { type CallLayout, type CallRows, layOut, type OpenBlock, realRows } from "./calls.ts";
import { matchCases } from "./cases.ts";

/** Which case and position each row of each call is. */
export interface Layout {
  calls: Map<number, CallLayout>;
  cases: Case[];
  /** By the number of a tracked prompt. */
  caseOf: number[];
  notes: string[];
}

/** The rows of every call, from as few blocks as cover them: the first of each site, attention before the others. */
export async function surveyCalls(blocks: DumpedBlock[], open: (block: DumpedBlock) => Promise<OpenBlock>) {
  const calls = new Map<number, CallRows>();
  const surveyed = new Set<string>();
  for (const block of blocks.toSorted((a, b) => Number(a.site !== "attn") - Number(b.site !== "attn"))) {
    const adds = (call: number) => !calls.has(call) || (!calls.get(call)!.positions && !surveyed.has(block.site));
    if (!block.calls.some(adds)) continue;
    surveyed.add(block.site);
    for (const found of (await open(block)).calls) {
      const known = calls.get(found.call);
      if (!known || (found.positions && !known.positions)) calls.set(found.call, found);
    }
  }
  return [...calls.values()].sort((a, b) => a.call - b.call);
}

export const promptLengths = (generations: Generation[]) =>
  generations.flatMap(({ promptIds }) => promptIds?.length ?? []);

export function ownLayout(found: CallRows[], generations: Generation[]): Layout {
  const lengths = promptLengths(generations);
  const calls = layOut(found, lengths);
  const notes: string[] = [];
  if (found.some(({ positions }) => !positions))
    notes.push(
      `positions were worked out from call numbers and row counts${lengths.length ? " and the prompts' lengths" : ""}`,
    );
  const padding = [...calls.values()].reduce((sum, call) => sum + call.positions.length - realRows(call), 0);
  if (padding > 0) notes.push(`${count(padding, "row")} of padding or warm-up in each block set aside`);
  return {
    calls,
    notes,
    ...matchCases(
      [...calls.values()].map(({ segments }) => segments),
      generations,
    ),
  };
}
