import { Doubles, Flags, Floats, Ints } from "./arrays";

/** Above any real context length or number of experts. */
const largestPick: u32 = 1 << 24;

export function differingShares(golden: Ints, candidate: Ints, shares: Floats): void {
  const rows = shares.length;
  const goldenWidth = golden.length / max(1, rows);
  const candidateWidth = candidate.length / max(1, rows);
  let most: u32 = 0;
  for (let at = 0, count = golden.length; at < count; at++)
    if (<u32>golden[at] < largestPick) most = max(most, <u32>golden[at]);
  // By pick: one more than the last row whose golden holds it, until the candidate is seen to hold it too.
  const holder = new StaticArray<i32>(most + 1);
  for (let row = 0; row < rows; row++) {
    let ours = 0;
    let theirs = 0;
    let shared = 0;
    for (let at = row * goldenWidth, end = at + goldenWidth; at < end; at++) {
      const pick = golden[at];
      if (<u32>pick > most) continue;
      ours += i32(holder[pick] !== row + 1);
      holder[pick] = row + 1;
    }
    for (let at = row * candidateWidth, end = at + candidateWidth; at < end; at++) {
      const pick = candidate[at];
      theirs += i32(pick >= 0);
      if (<u32>pick > most) continue;
      shared += i32(holder[pick] === row + 1);
      holder[pick] = 0;
    }
    shares[row] = ours + theirs === 0 ? 0 : <f32>(1 - <f64>shared / max(ours, theirs));
  }
}

export function markUnequal(golden: Ints, candidate: Ints, unequal: Flags): void {
  for (let row = 0, rows = unequal.length; row < rows; row++) unequal[row] = u8(golden[row] !== candidate[row]);
}

export function markMoved(choiceOf: Ints, shares: Floats, digestOf: Ints | null, differ: Flags, moved: Flags): void {
  for (let row = 0, rows = moved.length; row < rows; row++)
    if (choiceOf[row] >= 0) moved[row] = u8(shares[choiceOf[row]] > 0);
    else if (digestOf && digestOf[row] >= 0) moved[row] = differ[digestOf[row]];
}

export function shareByUnit(units: Ints, wholeRows: i32, choiceOf: Ints): void {
  let most = 0;
  for (let row = 0; row < wholeRows; row++) most = max(most, units[row]);
  const ofUnit = new StaticArray<i32>(most + 1);
  for (let row = 0; row < wholeRows; row++) if (choiceOf[row] >= 0) ofUnit[units[row]] = choiceOf[row] + 1;
  for (let row = 0, rows = units.length; row < rows; row++)
    if (choiceOf[row] < 0 && units[row] <= most) choiceOf[row] = ofUnit[units[row]] - 1;
}

export function keepRerouted(
  error: Floats,
  rounding: f64,
  choiceOf: Ints,
  margins: Doubles | null,
  nearTie: f64,
  moved: Flags,
): void {
  for (let row = 0, rows = moved.length; row < rows; row++) {
    const margin = margins && choiceOf[row] >= 0 ? margins[choiceOf[row]] : 0;
    moved[row] = u8(error[row] > rounding) & (moved[row] | u8(margin < nearTie));
  }
}

export function addWhere(marks: Flags, amount: f64, values: Floats): void {
  for (let row = 0, rows = marks.length; row < rows; row++) values[row] = <f32>(values[row] + amount * marks[row]);
}
