import { matchRows } from "../align/keys.ts";
import type { BlockMeasure } from "../measure/block.ts";
import type { Choices } from "../measure/choices.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { largest, mean } from "../measure/statistics.ts";
import { drift, formatLimit, routing, rows as rowPolicy, selection } from "./policy.ts";
import type { Allowances, Explained } from "./sample.ts";

/** Says which of a block's output differences are not the fault of its arithmetic. */
export function outputAllowances(measure: BlockMeasure): Allowances {
  const { output, units, choices } = measure;
  const explained = explainedByInput(measure, output);
  const free = { explained, weight: explained && new Float32Array(output.error.length).fill(drift.weight) };
  if (!choices) return { units, ...free };
  const choiceOf = matchRows(output, choices);
  const { share, digests, margin, experts } = choices;
  const digestOf = digests.differ.includes(1) ? matchRows(output, digests) : undefined;
  // Where a row's picks were not kept, their digest tells.
  const moved = new Uint8Array(choiceOf.length);
  for (let row = 0; row < (digestOf ? moved.length : output.wholeRows); row++)
    moved[row] =
      choiceOf[row]! >= 0 ? Number(share[choiceOf[row]!]! > 0) : (digests.differ[digestOf?.[row] ?? -1] ?? 0);
  if (choices.kind === "selection") {
    const untold = measure.facts.candidate?.routing === "assumed";
    const swapped = untold ? moved.map((_, row) => Number(output.position[row]! >= choices.picks)) : moved;
    if (!swapped.includes(1)) return free;
    const weight = new Float32Array(swapped.length).fill(explained ? drift.weight : 1);
    for (let row = 0; row < weight.length; row++) if (swapped[row]) weight[row] = selection.weight;
    return { weight, explained: withSwaps(explained ?? nothingExplained(output), choices, swapped) };
  }

  if (units) shareByUnit(choiceOf, units, output.wholeRows);
  const hidden = [measure.facts.golden, measure.facts.candidate].some(
    (facts) => facts?.routing === "recomputed" || (facts?.routing === "assumed" && margin),
  );
  // Ids that differ while the output agrees are only numbered otherwise.
  const agreement = measure.facts.candidate?.routing === "given" ? -1 : formatLimit.bfloat16;
  for (let row = 0; row < moved.length; row++) {
    const own = (margin && choiceOf[row]! >= 0 && margin[choiceOf[row]!]) || 0;
    // The routing test sees only whole rows. Any other row is set aside only where its own margin explains it.
    const isExplained = moved[row]
      ? row < output.wholeRows || own < routing.clearMargin
      : hidden && own < routing.nearTie;
    moved[row] = Number(isExplained && output.error[row]! > agreement);
  }
  return { units, ...free, setAside: moved, expertsOf: (row) => experts[choiceOf[row]!] };
}

/** A sketched row has the experts of the whole row with the same input. */
function shareByUnit(choiceOf: Int32Array, units: Int32Array, wholeRows: number): void {
  const ofUnit = new Int32Array(largest(units) + 1).fill(-1);
  for (let row = 0; row < wholeRows; row++) if (choiceOf[row]! >= 0) ofUnit[units[row]!] = choiceOf[row]!;
  for (let row = 0; row < units.length; row++) if (choiceOf[row]! < 0) choiceOf[row] = ofUnit[units[row]!]!;
}

function nothingExplained({ error: { length } }: RowErrors): Explained {
  return { shared: new Float32Array(length), alone: new Float32Array(length), gain: new Float32Array(length) };
}

export function swapError(picks: number, share: number): number {
  return (selection.swap.shared * Math.sqrt(2 * Math.max(1, picks * share))) / picks;
}

/** In one row, a swapped token can weigh far more than in a typical one. */
function withSwaps(explained: Explained, { share, picks }: Choices, moved: Uint8Array): Explained {
  const shared = swapError(picks, Math.min(selection.swap.mostShare, mean(share.filter((value) => value > 0))));
  for (let row = 0; row < moved.length; row++) {
    if (!moved[row]) continue;
    explained.shared[row]! += shared;
    explained.gain[row]! += shared * rowPolicy.gain.ofNoise;
    explained.alone[row]! += selection.swap.alone / Math.sqrt(picks);
  }
  return explained;
}

/** In a free-running block, the error that each row's input accounts for. Attention also reads every earlier row. */
export function explainedByInput({ input, site }: BlockMeasure, rows: RowErrors): Explained | undefined {
  if (!input) return undefined;
  const explained = nothingExplained(rows);
  const errors = input.error.map((error, row) => (input.nonFinite[row] ? Infinity : error));
  const [typical, worst] = [errors.slice(), errors.slice()];
  for (let row = 0, squares = 0, seen = 0, most = 0; site === "attn" && row < errors.length; row++) {
    if (input.case[row] !== input.case[row - 1]) [squares, seen, most] = [0, 0, 0];
    squares += errors[row]! ** 2;
    most = Math.max(most, errors[row]!);
    typical[row] = Math.max(errors[row]!, Math.sqrt(squares / ++seen));
    worst[row] = most;
  }
  // Where the files skip positions, any of those may hold a far larger error.
  const skips = (position: number, row: number) =>
    position !== (input.case[row] === input.case[row - 1] ? input.position[row - 1]! + 1 : 0);
  if (site === "attn" && input.position.some(skips)) {
    typical.fill(largest(errors));
    worst.fill(Number.MAX_SAFE_INTEGER);
  }
  matchRows(rows, input).forEach((at, row) => {
    explained.shared[row] = drift.magnification.shared * (typical[at] ?? Infinity);
    explained.gain[row] = (typical[at] ?? Infinity) + drift.magnification.gain * Math.abs(input.gain[at] || 0);
    const alone = drift.magnification.alone * (worst[at] ?? Infinity);
    // An input that far off is another input, and bounds nothing.
    explained.alone[row] = alone > drift.unrelated ? Math.max(alone, Number.MAX_SAFE_INTEGER) : alone;
  });
  return explained;
}
