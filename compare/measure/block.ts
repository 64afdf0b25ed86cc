import { blockName, idOf } from "../../goldens/run/block-id.ts";
import { inputFill } from "../../goldens/run/fill.ts";
import type { BlockId, Role, Run } from "../../goldens/run/run.ts";
import { GoldensError } from "../../harness/errors.ts";
import { grouped } from "../../harness/format.ts";
import type { CasePair } from "../align/cases.ts";
import { freeRows, sharesBanks, withQueryAsInput } from "../align/comparable.ts";
import { caseLengths, lookUpRows, matchRows } from "../align/keys.ts";
import { alignRows } from "../align/rows.ts";
import { measureChoices } from "./choices.ts";
import { measureCopies } from "./copies.ts";
import { shortagesOf } from "./holdings.ts";
import { measureOthers } from "./others.ts";
import { measureErrors } from "./row-errors.ts";
import { largest } from "./statistics.ts";
import { measureWatched, modulesBefore } from "./watched.ts";

export type BlockMeasure = Awaited<ReturnType<typeof measureBlock>>;

/** Looking for a fault's onset or period takes time and memory for every position up to the last. */
const mostPositions = 20e6;

export async function measureBlock(goldenRun: Run, candidateRun: Run, id: BlockId, cases: CasePair[]) {
  const [ours, theirs] = await Promise.all([goldenRun.readBlock(id), candidateRun.readBlock(id)]);
  const banked = sharesBanks(ours, theirs, goldenRun.manifest, candidateRun.manifest);
  const [golden, candidate, inputKey] = banked ? [ours, theirs] : withQueryAsInput(freeRows(ours), freeRows(theirs));
  const { site } = id;
  const name = blockName(golden);
  const align = (role: Role, candidateRole = role) =>
    alignRows(golden.rows[role], candidate.rows[candidateRole], cases);

  const inputs = align("input");
  const input = inputs.pairs.length > 0 ? await measureErrors(`the input of ${name}`, inputs) : undefined;
  const pinned = banked || (input?.error.every((error, row) => error === 0 && !input.nonFinite[row]) ?? false);
  const picked = await measureChoices(golden, candidate, cases);
  const choices = picked?.renumbered ? undefined : picked;

  const outputs = align("output");
  const choiceOf = choices && matchRows(outputs, choices);
  const moved = (row: number) => (choices?.share[choiceOf![row]!] ?? 0) > 0;
  const arrivals = pinned ? align(golden.rows.arrival ? "arrival" : "input", "arrival") : undefined;
  const [output, arrival, others, copies] = await Promise.all([
    measureErrors(`the output of ${name}`, outputs, {
      sketches: align("outputSketch"),
      skipColumns: moved,
      masks: site === "head" || !banked ? "finite" : undefined,
    }),
    arrivals?.pairs.length
      ? measureErrors(`the input of ${name}`, arrivals, { sketches: align("arrivalSketch") })
      : undefined,
    measureOthers(golden, candidate, cases),
    measureCopies(ours, theirs, candidateRun.manifest?.copies && goldenRun.manifest?.copies),
  ]);
  const lengths = caseLengths([output], cases.length);
  if (lengths.some((length) => length > mostPositions))
    throw new GoldensError(
      `${name} has a row past position ${grouped(mostPositions)}, which is the limit. Check the positions in its files.`,
    );
  const fillOf = (pair: CasePair, at: number) => inputFill(pair, site, lengths[at]!, golden.facts?.bankRows || 1);
  const inputRows = banked && site !== "head" ? lookUpRows(output, cases.map(fillOf)) : undefined;
  return {
    ...idOf(id),
    /** Whether both runs fed it the same input. */
    pinned,
    output,
    shortages: shortagesOf(golden, candidate, cases),
    /** Per output row: equal for rows with the same input and so, in a healthy run, the same error. */
    units: site === "attn" ? undefined : inputRows,
    /** Per row of attention: the bank row that its query and its own key come from. */
    queries: site === "attn" ? inputRows : undefined,
    /** What arrived before it was pinned. */
    arrival,
    input: pinned ? undefined : input,
    /** Where a dump's query stands for the input: its key. */
    inputKey,
    choices,
    /** How many tokens a row selects, where the files do not show whether the two runs selected the same. */
    hiddenPicks: picked?.renumbered && largest(lengths) > picked.picks ? picked.picks : undefined,
    /** Whether its rows may have picked otherwise, with nothing to show which could. A capture holds any selection. */
    picksUnknown: choices
      ? candidate.facts?.routing === "assumed" && !choices.margin
      : site !== "attn" || !golden.facts,
    copies,
    watched: await measureWatched(golden, candidate, banked ? cases : []),
    modulesBefore: modulesBefore(goldenRun, id),
    ...others,
    facts: { golden: golden.facts, candidate: candidate.facts },
  };
}
