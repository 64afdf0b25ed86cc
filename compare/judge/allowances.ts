import { matchRows } from "../align/rows.ts";
import type { BlockMeasure } from "../measure/block.ts";
import type { RowErrors } from "../measure/row-errors.ts";
import { largest, mean } from "../measure/statistics.ts";
import { formatLimit, nearTieMargin } from "./precision.ts";
import type { Allowances } from "./sample.ts";

/** How much a healthy block can magnify an error in its input: in many rows together, and in one. */
const magnification = { shared: 3, alone: 16, gain: 1 };

/** What a row is worth as evidence where its input, or its selection, differs. */
const worths = { free: 1 / 4, swapped: 1 / 16 };

/** Says which of a block's output differences are not the fault of its arithmetic. */
export function outputAllowances(measure: BlockMeasure): Allowances {
  const { output, units, choices } = measure;
  const slack = inputSlack(measure, output);
  const free = { slack, worth: slack && ((_: number) => worths.free) };
  if (!choices) return { units, ...free };
  const choiceOf = matchRows(output, choices);
  const digestOf = matchRows(output, choices.digests);
  const moved = (row: number) =>
    choiceOf[row]! >= 0 ? choices.share[choiceOf[row]!]! > 0 : choices.digests.differ[digestOf[row]!] === 1;
  if (choices.kind === "selection") {
    const untold = measure.facts.candidate?.routing === "assumed";
    const swapped = untold ? (row: number) => output.position[row]! >= choices.picks : moved;
    if (!output.position.some((_, row) => swapped(row))) return free;
    const worth = (row: number) => (swapped(row) ? worths.swapped : (free.worth?.(row) ?? 1));
    return { worth, slack: withSwaps(free.slack ?? noSlack(output), choices, swapped) };
  }

  // A sketched row has the experts of the whole row with the same input.
  const ofUnit = new Map<number, number>();
  for (let row = 0; units && row < output.wholeRows; row++)
    if (choiceOf[row]! >= 0) ofUnit.set(units[row]!, choiceOf[row]!);
  const known = choiceOf.map((choice, row) => (choice >= 0 || !units ? choice : (ofUnit.get(units[row]!) ?? -1)));
  const hidden = [measure.facts.golden, measure.facts.candidate].some(
    (facts) => facts?.routing === "recomputed" || (facts?.routing === "assumed" && choices.margin),
  );
  const mayHaveMoved = (row: number) => moved(row) || (hidden && (choices.margin?.[known[row]!] ?? 0) < nearTieMargin);
  return {
    units,
    ...free,
    experts: Array.from(known, (choice) => choices.experts[choice]),
    // Ids that differ while the output agrees are only numbered otherwise.
    setAside: (row) => output.error[row]! > formatLimit.bfloat16 && mayHaveMoved(row),
  };
}

function noSlack({ error: { length } }: RowErrors): NonNullable<Allowances["slack"]> {
  return { shared: new Float32Array(length), alone: new Float32Array(length), gain: new Float32Array(length) };
}

/** Swapping m of k tokens moves a typical row by about √(2m)/k of a value's length. One token can weigh far more. */
function withSwaps(
  slack: NonNullable<Allowances["slack"]>,
  { share, picks }: NonNullable<BlockMeasure["choices"]>,
  moved: (row: number) => boolean,
) {
  const swapped = Math.max(1, picks * Math.min(0.1, mean(share.filter((value) => value > 0))));
  const shared = (4 * Math.sqrt(2 * swapped)) / picks;
  for (let row = 0; row < slack.shared.length; row++) {
    if (!moved(row)) continue;
    slack.shared[row]! += shared;
    slack.gain[row]! += shared / 4;
    slack.alone[row]! += 32 / Math.sqrt(picks);
  }
  return slack;
}

/** In a free-running block, the error that each row's input accounts for. Attention also reads every earlier row. */
export function inputSlack({ input, site }: BlockMeasure, rows: RowErrors): Allowances["slack"] {
  if (!input) return undefined;
  const slack = noSlack(rows);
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
    slack.shared[row] = magnification.shared * (typical[at] ?? Infinity);
    slack.gain[row] = magnification.gain * (typical[at] ?? Infinity);
    slack.alone[row] = magnification.alone * (worst[at] ?? Infinity);
  });
  return slack;
}
