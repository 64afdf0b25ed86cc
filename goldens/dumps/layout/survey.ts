import { count } from "../../../harness/format.ts";
import { groupBy } from "../../../harness/group.ts";
import type { Generation } from "../../logprobs/generation.ts";
import type { CallLayout, CallRows, Layout } from "../../run/call-layout.ts";
import type { DumpedBlock } from "../dump.ts";
import { layOut, type OpenBlock, realRows } from "./calls.ts";
import { matchCases } from "./cases.ts";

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

/** A call of its own that nothing continues, before the listed prompts and unlike them, is the engine's dummy pass. */
function dropWarmUps(calls: CallLayout[], lengths: number[]): void {
  const parts = groupBy(
    calls.flatMap(({ segments }) => segments),
    ({ prompt }) => prompt,
  );
  let dropped = 0;
  for (const call of calls.filter(({ segments }) => segments.length > 0)) {
    const [only, other] = call.segments;
    const isAlone = !other && parts.get(only!.prompt)!.length === 1 && !lengths.includes(only!.positions.length);
    if (!isAlone || lengths.length === 0 || parts.size - dropped <= lengths.length) break;
    call.segments = [];
    dropped++;
  }
  for (const { segments } of calls) for (const segment of segments) segment.prompt -= dropped;
}

export function ownLayout(found: CallRows[], generations: Generation[]): Layout {
  const lengths = promptLengths(generations);
  const calls = layOut(found, lengths);
  dropWarmUps([...calls.values()], lengths);
  const notes: string[] = [];
  if (found.some(({ positions }) => !positions))
    notes.push(
      `positions were worked out from call numbers and row counts${lengths.length ? " and the prompts' lengths" : ""}`,
    );
  const padding = [...calls.values()].reduce((sum, call) => sum + call.positions.length - realRows(call), 0);
  if (padding > 0) notes.push(`${count(padding, "row")} of padding or warm-up in each block set aside`);
  return {
    calls,
    guessedPadding: [...calls.values()].some((call) => realRows(call) > 0 && call.positions[realRows(call)]! >= 0),
    notes,
    ...matchCases(
      [...calls.values()].map(({ segments }) => segments),
      generations,
    ),
  };
}
