import { GoldensError } from "../../harness/errors.ts";
import type { Generation } from "../logprobs/generation.ts";
import { blockName, byDepth, sameBlock } from "../run/block-id.ts";
import type { Layout } from "../run/call-layout.ts";
import type { BlockId, Run } from "../run/run.ts";
import { assembleBlock } from "./block.ts";
import type { DumpedBlock } from "./dump.ts";
import { layOut, openBlock, placeRows } from "./layout/calls.ts";
import { promptName } from "./layout/cases.ts";
import { ownLayout, promptLengths, surveyCalls } from "./layout/survey.ts";
import { describeKeys } from "./notes.ts";

export interface Dump {
  location: string;
  kind: string;
  blocks: DumpedBlock[];
  generations: Generation[];
  notes: string[];
  /** For dumps of every operator, where a shape says nothing about a role. */
  namesOnly?: boolean;
}

function addNotes(notes: string[], more: string[]): void {
  notes.push(...more.filter((note) => !notes.includes(note)));
}

async function openAndNote(dump: Dump, block: DumpedBlock, notes: string[]) {
  const opened = await openBlock(block, dump);
  addNotes(notes, describeKeys(block.site, opened));
  return opened;
}

function blockReader(dump: Dump, { calls, cases, caseOf, ...layout }: Layout) {
  const notes = [...dump.notes, ...layout.notes];
  // Only a block that is laid out by itself can come upon a prompt that no other has.
  const caseFor = (prompt: number) => {
    caseOf[prompt] ??= cases.push({ name: promptName(cases.length), promptLength: 0 }) - 1;
    return caseOf[prompt];
  };
  async function readBlock(id: BlockId) {
    const block = dump.blocks.find((block) => sameBlock(block, id));
    if (!block) throw new GoldensError(`${dump.location} has no files for ${blockName(id)}`);
    const opened = await openAndNote(dump, block, notes);
    let placed = opened.calls.map((found) => placeRows(found, calls.get(found.call)!));
    if (placed.includes(undefined)) {
      addNotes(notes, [`some ${id.site} files have other rows than the rest of their call, and are laid out apart`]);
      placed = [...layOut(opened.calls, promptLengths(dump.generations)).values()].map(({ segments }) => segments);
    }
    const byCase = placed.map((parts) => parts!.map((part) => ({ ...part, prompt: caseFor(part.prompt) })));
    return assembleBlock(id, opened, byCase);
  }
  return { cases, readBlock, notes };
}

/** Reads blocks that were dumped call by call as a run, whose rows are keyed by prompt and position. */
export async function runFromDump(dump: Dump): Promise<Run> {
  const { location, kind, generations } = dump;
  const blocks = dump.blocks.toSorted(byDepth);
  const found = await surveyCalls(blocks, (block) => openAndNote(dump, block, dump.notes));
  const layout = ownLayout(found, generations);
  const laidOutBy = (layout: Layout) => blockReader(dump, layout);
  return {
    location,
    kind,
    generations,
    blocks: blocks.map(({ layer, site }) => ({ layer, site })),
    ...laidOutBy(layout),
    dumpCalls: { found, layout, laidOutBy },
  };
}
