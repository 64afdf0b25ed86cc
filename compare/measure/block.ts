import { blockName, idOf } from "../../goldens/run/block-id.ts";
import { inputFill } from "../../goldens/run/fill.ts";
import type { Block, BlockId, Role, Run, Site } from "../../goldens/run/run.ts";
import type { BlockFacts } from "../../goldens/run-folder/manifest.ts";
import { GoldensError } from "../../harness/errors.ts";
import { grouped } from "../../harness/format.ts";
import type { CasePair } from "../align/cases.ts";
import { freeRows, sharesBanks, withQueryAsInput } from "../align/comparable.ts";
import { caseLengths, lookUpRows, matchRows } from "../align/keys.ts";
import { alignRows } from "../align/rows.ts";
import { type Choices, measureChoices } from "./choices.ts";
import { type CopyMeasure, measureCopies } from "./copies.ts";
import { type Shortage, shortagesOf } from "./holdings.ts";
import { measureOthers, type Others } from "./others.ts";
import { measureErrors, type RowErrors } from "./row-errors.ts";
import { largest } from "./statistics.ts";
import { measureWatched, modulesBefore, type Watched } from "./watched.ts";

export interface BlockMeasure extends BlockId, Others {
  /** Whether both runs fed it the same input. */
  pinned: boolean;
  output: RowErrors;
  shortages: Shortage[];
  /** Per output row: equal for rows with the same input and so, in a healthy run, the same error. */
  units?: Int32Array;
  /** What arrived before it was pinned. */
  arrival?: RowErrors;
  /** Where it is not pinned, and both runs hold its input. */
  input?: RowErrors;
  /** Where a dump's query stands for the input: its key. */
  inputKey?: string;
  choices?: Choices;
  /** How many tokens a row selects, where the files do not show whether the two runs selected the same. */
  hiddenPicks?: number;
  /** Whether its rows may have picked other experts or tokens, with nothing in the files to show which could. */
  picksUnknown: boolean;
  copies?: CopyMeasure;
  watched: Watched;
  modulesBefore: string[];
  facts: { golden?: BlockFacts; candidate?: BlockFacts };
}

/** Looking for a fault's onset or period takes time and memory for every position up to the last. */
const mostPositions = 20e6;

export async function measureBlock(
  goldenRun: Run,
  candidateRun: Run,
  id: BlockId,
  cases: CasePair[],
): Promise<BlockMeasure> {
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
  return {
    ...idOf(id),
    pinned,
    output,
    shortages: shortagesOf(golden, candidate, cases),
    units: banked && site !== "attn" && site !== "head" ? bankRows(golden, output, cases, lengths) : undefined,
    arrival,
    input: pinned ? undefined : input,
    inputKey,
    choices,
    hiddenPicks: picked?.renumbered && largest(lengths) > picked.picks ? picked.picks : undefined,
    // A capture of attention holds its selection, if it has one.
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

function bankRows({ site, facts }: Block, rows: RowErrors, cases: CasePair[], lengths: Int32Array): Int32Array {
  return lookUpRows(
    rows,
    cases.map((pair, at) => fillOf(pair, site, lengths[at]!, facts?.bankRows || 1)),
  );
}

const fills = new WeakMap<CasePair, Map<string, Int32Array>>();

/** Blocks with banks of one size have the same fill. */
function fillOf(pair: CasePair, site: Site, positions: number, bankRows: number): Int32Array {
  const known = fills.get(pair) ?? new Map<string, Int32Array>();
  const key = `${site} ${positions} ${bankRows}`;
  if (!known.has(key)) fills.set(pair, known.set(key, inputFill(pair, site, positions, bankRows)));
  return known.get(key)!;
}
