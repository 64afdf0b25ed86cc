import { byDepth } from "../../goldens/run/block-id.ts";
import type { Block, BlockId, Rows, Run } from "../../goldens/run/run.ts";
import { sliceRows } from "../../goldens/tensor/tensor.ts";
import { count } from "../../harness/format.ts";
import { keyOf, matchByContent } from "./by-content.ts";
import type { CasePair } from "./cases.ts";

/** Moves a dump's rows to the cases that their inputs belong to. `blocks` are those that will be compared. */
export async function regroup(golden: Run, candidate: Run, pairs: CasePair[], blocks: BlockId[]) {
  const unchanged = { candidate, pairs, notes: [] };
  // The first attention reads only its token, which says nothing of the prompt.
  const witness = blocks.toSorted(byDepth).find(({ layer, site }) => layer > 0 || site !== "attn");
  if (!witness || !golden.dumpCalls || !candidate.dumpCalls || golden.cases.length + candidate.cases.length <= 2)
    return unchanged;
  const inputOf = async (run: Run) => (await run.readBlock(witness)).rows.input;
  const [ours, theirs] = [await inputOf(golden), await inputOf(candidate)];
  if (!ours || !theirs) return unchanged;
  const moves = await matchByContent(ours, theirs, pairs);
  if (moves.size === 0) return unchanged;

  // A golden's case has a second group where the candidate computed its rows again.
  const groups = new Map<string, CasePair>();
  const byGolden = new Map(pairs.map((pair) => [pair.golden, pair]));
  const byCandidate = new Map(pairs.map((pair) => [pair.candidate, pair]));
  const groupFor = (index: number, copy: number) => {
    const pair = byGolden.get(index) ?? { ...golden.cases[index]!, golden: index, end: Infinity };
    if (!groups.has(keyOf(index, copy)))
      groups.set(keyOf(index, copy), { ...pair, candidate: groups.size, again: copy > 0 });
    return groups.get(keyOf(index, copy))!.candidate;
  };
  for (const pair of pairs) groupFor(pair.golden, 0);
  const [places, copies] = [new Map<string, number>(), new Map<string, number>()];
  for (const { case: own, positions } of theirs)
    for (const position of positions) {
      const index = moves.get(keyOf(own, position)) ?? byCandidate.get(own)?.golden;
      if (index === undefined) continue;
      const copy = copies.get(keyOf(index, position)) ?? 0;
      copies.set(keyOf(index, position), copy + 1);
      places.set(keyOf(own, position), groupFor(index, copy));
    }
  const placeOf = (own: number, position: number) =>
    places.get(keyOf(own, position)) ?? groups.get(keyOf(byCandidate.get(own)?.golden ?? -1, 0))?.candidate;

  const moved = (tensors: Record<string, Rows[] | undefined>) =>
    Object.fromEntries(
      Object.entries(tensors).map(([key, parts = []]) => [key, parts.flatMap((part) => split(part, placeOf))]),
    );
  const readBlock = async (id: BlockId): Promise<Block> => {
    const block = await candidate.readBlock(id);
    return { ...block, rows: moved(block.rows), others: block.others && moved(block.others) };
  };
  const notes = [`inputs, not positions, show the prompt of ${count(moves.size, "row")} of the candidate`];
  const regrouped = [...groups.values()].sort((a, b) => Number(a.again) - Number(b.again));
  return { candidate: { ...candidate, readBlock }, pairs: regrouped, notes };
}

function split(part: Rows, placeOf: (own: number, position: number) => number | undefined): Rows[] {
  const places = Array.from(part.positions, (position) => placeOf(part.case, position));
  const starts = [...places.keys()].filter((row) => row === 0 || places[row] !== places[row - 1]);
  return starts.map((from, at) => {
    const to = starts[at + 1] ?? places.length;
    const rows = { positions: part.positions.subarray(from, to), tensor: sliceRows(part.tensor, from, to) };
    return { ...part, ...rows, case: places[from] ?? -1 };
  });
}
