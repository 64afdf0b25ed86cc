import { Doubles, Flags, Floats, Ints } from "./arrays";

export function relativeErrors(
  twins: Ints | null,
  usual: f64,
  goldenSums: Doubles,
  candidateSums: Doubles,
  differences: Doubles,
  error: Floats,
  gain: Floats,
  size: Floats,
): void {
  const least = usual / 16;
  const inverseUsual = 1 / usual;
  for (let row = 0, at = 0, rows = goldenSums.length; row < rows; row++) {
    if (twins && twins[row] >= 0) continue;
    const golden = sqrt(goldenSums[row]);
    const candidate = sqrt(candidateSums[row]);
    let scale = max(golden, least);
    if (scale === 0) scale = candidate === 0 ? 1 : candidate;
    const inverse = 1 / scale;
    const relative = sqrt(differences[row]) * inverse;
    // Sums that overflowed must not compare as small, nor a tiny difference as none.
    error[at] = Number.isNaN(relative) ? Infinity : max<f32>(<f32>relative, differences[row] > 0 ? f32.MIN_VALUE : 0);
    gain[at] = <f32>((candidate - golden) * inverse);
    size[at++] = f32x4.extract_lane(f32x4.pmin(f32x4.splat(1), f32x4.splat(<f32>(scale * inverseUsual))), 0);
  }
}

export function keysWithoutTwins(
  twins: Ints,
  cases: Ints,
  positions: Ints,
  flags: Flags,
  keptCases: Ints,
  keptPositions: Ints,
  keptFlags: Flags,
): void {
  for (let row = 0, at = 0, rows = twins.length; row < rows; row++) {
    if (twins[row] >= 0) continue;
    keptCases[at] = cases[row];
    keptPositions[at] = positions[row];
    keptFlags[at++] = flags[row];
  }
}

export function relativeColumns(golden: Doubles, difference: Doubles): f64 {
  const columns = golden.length;
  let sum = 0.0;
  for (let column = 0; column < columns; column++) sum += golden[column];
  const typical = f64x2.splat(sum > 0 ? sum / columns : 1);
  let most = 0.0;
  for (let column = 0; column < columns; column++) {
    difference[column] /= f64x2.extract_lane(f64x2.pmax(f64x2.splat(golden[column]), typical), 0);
    if (difference[column] > most) most = difference[column];
  }
  return most;
}
