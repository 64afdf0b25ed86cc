import { GoldensError } from "../../harness/errors.ts";
import { count } from "../../harness/format.ts";
import type { Generation } from "../logprobs/generation.ts";
import { blockName, byDepth, sameBlock } from "../run/block-id.ts";
import type { BlockId, Run } from "../run/run.ts";
import { assembleBlock } from "./block.ts";
import { type DumpedBlock, someOf } from "./dump.ts";
import { type CallRows, layOut, type OpenBlock, openBlock, placeRows } from "./layout/calls.ts";
import { matchCases, promptName } from "./layout/cases.ts";
import { addresses, isCalled, realRowCounts } from "./roles/names.ts";

export interface Dump {
  location: string;
  kind: string;
  blocks: DumpedBlock[];
  generations?: Generation[];
  /** For dumps of every operator, where a shape says nothing about a role. */
  namesOnly?: boolean;
  notes?: string[];
}

function describeKeys({ site }: BlockId, { files, keys, inferred, calls }: OpenBlock): string[] {
  const names = (pick: (file: OpenBlock["files"][number]) => Iterable<string>) => [
    ...new Set(files.flatMap((file) => [...pick(file)])),
  ];
  const skipped = [
    ...names(({ tensors }) => tensors.keys()).filter((key) => isCalled(key, addresses)),
    ...names(({ values }) => values.keys()).filter((key) => !realRowCounts.includes(key)),
  ];
  const guesses = inferred.map((role) => `${keys[role]} as ${role}`).join(", ");
  return [
    inferred.length > 0 && `${site} keys were recognised by their shapes and values: ${guesses}`,
    skipped.length > 0 && `${site} keys that hold cache addresses or no tensor are not compared: ${someOf(skipped)}`,
    calls.some(({ positions }) => !positions) && `${site} files have no positions, so their rows are aligned by call`,
  ].filter((note) => note !== false);
}

/** The rows of every call, from as few blocks as cover them: the first of each site, attention before the others. */
async function surveyCalls(blocks: DumpedBlock[], open: (block: DumpedBlock) => Promise<OpenBlock>) {
  const calls = new Map<number, CallRows>();
  const surveyed = new Set<string>();
  for (const block of blocks.toSorted((a, b) => Number(a.site !== "attn") - Number(b.site !== "attn"))) {
    const adds = (call: number) => !calls.has(call) || (!calls.get(call)!.positions && !surveyed.has(block.site));
    if (!block.calls.some(adds)) continue;
    surveyed.add(block.site);
    for (const found of (await open(block)).calls)
      if (!calls.has(found.call) || (found.positions && !calls.get(found.call)!.positions))
        calls.set(found.call, found);
  }
  return [...calls.values()].sort((a, b) => a.call - b.call);
}

/** Reads blocks that were dumped call by call as a run, whose rows are keyed by prompt and position. */
export async function runFromDump({ location, kind, generations = [], notes = [], ...dump }: Dump): Promise<Run> {
  const blocks = dump.blocks.toSorted(byDepth);
  const note = (text: string) => notes.includes(text) || notes.push(text);
  const open = async (block: DumpedBlock) => {
    const opened = await openBlock(block, dump);
    describeKeys(block, opened).forEach(note);
    return opened;
  };

  const calls = await surveyCalls(blocks, open);
  const lengths = generations.flatMap(({ promptIds }) => promptIds?.length ?? []);
  const layouts = layOut(calls, lengths);
  const segments = [...layouts.values()].map((layout) => layout.segments);
  const { cases, caseOf } = matchCases(segments, generations);
  if (calls.some(({ positions }) => !positions))
    note(
      `positions were worked out from call numbers and row counts${lengths.length ? " and the prompts' lengths" : ""}`,
    );
  const padding =
    calls.reduce((sum, { rows }) => sum + rows, 0) -
    segments.flat().reduce((sum, { positions }) => sum + positions.length, 0);
  if (padding > 0) note(`${count(padding, "row")} of padding or warm-up in each block set aside`);

  async function readBlock(id: BlockId) {
    const block = blocks.find((block) => sameBlock(block, id));
    if (!block) throw new GoldensError(`${location} has no files for ${blockName(id)}`);
    const opened = await open(block);
    let placed = opened.calls.map((found) => placeRows(found, layouts.get(found.call)!));
    if (placed.includes(undefined)) {
      note(
        `some ${id.site} files do not have the rows of their call's other files, so they are laid out by themselves`,
      );
      placed = [...layOut(opened.calls, lengths).values()].map((layout) => layout.segments);
    }
    const caseFor = (prompt: number) => {
      caseOf[prompt] ??= cases.push({ name: promptName(cases.length), promptLength: 0 }) - 1;
      return caseOf[prompt];
    };
    const byCase = placed.map((parts) => parts!.map((part) => ({ ...part, prompt: caseFor(part.prompt) })));
    return assembleBlock(id, opened, byCase);
  }

  const ids = blocks.map(({ layer, site }) => ({ layer, site }));
  return { location, kind, cases, generations, blocks: ids, readBlock, notes };
}
