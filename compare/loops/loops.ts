import { bind, type Changed } from "./bind.ts";

type Flags = Uint8Array;
type Ints = Int32Array;
type Floats = Float32Array;
type Doubles = Float64Array;

interface Loops {
  /** For each row, its number among the others, or -1. Returns how many have one. */
  matchRows(cases: Ints, positions: Ints, otherCases: Ints, otherPositions: Ints, matches: Changed<Ints>): number;
  /** Raises each case's length to one more than its last position. */
  raiseLengths(cases: Ints, positions: Ints, lengths: Changed<Ints>): void;
  /** Each row's entry in a table that lists the cases end to end, each by position. `starts` has its length last. */
  lookUpRows(cases: Ints, positions: Ints, starts: Ints, table: Ints, entries: Changed<Ints>): void;
  /** Raises each of equal stretches of the cases' positions to its worst error. `starts` has their total last. */
  worstByStretch(cases: Ints, positions: Ints, errors: Floats, starts: Doubles, worst: Changed<Floats>): void;
  /** Row `period - 1` of a square table gets how many of `rows` lie at each offset in it. `longest` is a multiple of 4. */
  countByPeriods(positions: Ints, rows: Ints, longest: number, counts: Changed<Ints>): void;

  /** From the kernel's sums to the fields of `RowErrors`, for the rows whose twin is -1. `usual` is a row's length. */
  relativeErrors(
    twins: Ints | undefined,
    usual: number,
    golden: Doubles,
    candidate: Doubles,
    difference: Doubles,
    error: Changed<Floats>,
    gain: Changed<Floats>,
    size: Changed<Floats>,
  ): void;
  keysWithoutTwins(
    twins: Ints,
    cases: Ints,
    positions: Ints,
    flags: Flags,
    keptCases: Changed<Ints>,
    keptPositions: Changed<Ints>,
    keptFlags: Changed<Flags>,
  ): void;
  /** Divides each column's difference by its own size, or the mean column's if that is larger. Returns the largest. */
  relativeColumns(golden: Doubles, difference: Changed<Doubles>): number;

  /** Per row, the share of the larger set that the other lacks. Order, -1 and repeats in the golden do not count. */
  differingShares(golden: Ints, candidate: Ints, shares: Changed<Floats>): void;
  markUnequal(golden: Ints, candidate: Ints, unequal: Changed<Flags>): void;
  /** 1 for each row whose picks differ. Where a row's picks were not kept, their digest tells. */
  markMoved(choiceOf: Ints, shares: Floats, digestOf: Ints | undefined, differ: Flags, moved: Changed<Flags>): void;
  /** Gives a row with no choice that of a whole row with the same input. */
  shareByUnit(units: Ints, wholeRows: number, choiceOf: Changed<Ints>): void;
  /** Leaves marked the rows with an error above `rounding` that moved, or whose margin is under `nearTie`. */
  keepRerouted(
    error: Floats,
    rounding: number,
    choiceOf: Ints,
    margins: Doubles | undefined,
    nearTie: number,
    moved: Changed<Flags>,
  ): void;
  addWhere(marks: Flags, amount: number, values: Changed<Floats>): void;

  /** Lists the rows with no flag in either array, and returns their count. */
  rowsWithout(flags: Flags, others: Flags | undefined, found: Changed<Ints>): number;
  /** Each value, moved toward zero by its slack. */
  beyond(values: Floats, slack: Floats, rest: Changed<Floats>): void;
  /** Each row's error beyond its slack, times its size. A sketched row counts with the part that is sure. */
  aloneExcess(
    error: Floats,
    gain: Floats,
    size: Floats,
    wholeRows: number,
    sketchFactor: number,
    slack: Floats | undefined,
    excess: Changed<Floats>,
  ): void;
  /** The first of these rows whose value is furthest from zero, or -1 without any. */
  worstRow(values: Floats, rows: Ints): number;
  countDistinct(units: Ints, rows: Ints): number;
  /** How many entries have any of these bits. */
  countFlagged(flags: Flags, bits: number): number;
  /** A judged row's error, 1 for a row that is not finite, and -1 for the rest. */
  showRows(judged: Ints, errors: Floats, nonFinite: Flags, shown: Changed<Floats>): void;
}

/**
 * The loops that run over every row of a healthy comparison, which has millions. In JavaScript, compiling them takes
 * longer than running them.
 */
export const loops = bind<Loops>("dist/loops.wasm");
