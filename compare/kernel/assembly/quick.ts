import { add, candidateSums, differenceColumns, differenceSums, goldenColumns, goldenSums, mask } from "./totals";

/** Squares that underflow in f32 cannot matter to a sum above this. */
const smallestSum: f32 = 1e-30;

function total(lanes: v128): f32 {
  const halves = f32x4.add(lanes, v128.shuffle<f32>(lanes, lanes, 2, 3, 0, 1));
  return f32x4.extract_lane(halves, 0) + f32x4.extract_lane(halves, 1);
}

function isZero(values: usize, bytes: usize): bool {
  let bits = i32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16) bits = v128.or(bits, v128.load(values + at));
  return !v128.any_true(bits);
}

function isSame(golden: usize, candidate: usize, bytes: usize): bool {
  let bits = i32x4.splat(0);
  for (let at: usize = 0; at < bytes; at += 16)
    bits = v128.or(bits, v128.xor(v128.load(golden + at), v128.load(candidate + at)));
  return !v128.any_true(bits);
}

function addSquares(sum: v128, first: v128, second: v128): v128 {
  return f32x4.add(sum, f32x4.add(f32x4.mul(first, first), f32x4.mul(second, second)));
}

/** Four values as f32. */
function loadFour<T>(at: usize): v128 {
  return sizeof<T>() === 2 ? i32x4.shl(v128.load16x4_u(at), 16) : v128.load(at);
}

/** Eight values at a time in f32. Adds nothing, and says so, after a NaN, an infinity, a mask, an overflow or an underflow. */
export function addQuickly<T>(golden: usize, candidate: usize, count: usize, row: usize): bool {
  const bytes = count * sizeof<T>();
  const highHalves = i32x4.splat(0xffff0000);
  let goldenLanes = f32x4.splat(0);
  let candidateLanes = f32x4.splat(0);
  let differenceLanes = f32x4.splat(0);
  let at: usize = 0;
  // V8 keeps vector constants in registers only in loops that test at the end.
  do {
    const g = v128.load(golden + at);
    const c = v128.load(candidate + at);
    const isBfloat = sizeof<T>() === 2;
    const g0 = isBfloat ? i32x4.shl(g, 16) : g;
    const c0 = isBfloat ? i32x4.shl(c, 16) : c;
    const g1 = isBfloat ? v128.and(g, highHalves) : v128.load(golden + at, 16);
    const c1 = isBfloat ? v128.and(c, highHalves) : v128.load(candidate + at, 16);
    const d0 = f32x4.sub(c0, g0);
    const d1 = f32x4.sub(c1, g1);
    goldenLanes = addSquares(goldenLanes, g0, g1);
    candidateLanes = addSquares(candidateLanes, c0, c1);
    differenceLanes = addSquares(differenceLanes, d0, d1);
    at += 8 * sizeof<T>();
  } while (at < bytes);
  const goldenSum = total(goldenLanes);
  const candidateSum = total(candidateLanes);
  const differenceSum = total(differenceLanes);
  const isSound =
    goldenSum + candidateSum + differenceSum < Infinity &&
    sqrt(<f64>goldenSum) < mask &&
    (goldenSum >= smallestSum || isZero(golden, bytes)) &&
    (candidateSum >= smallestSum || isZero(candidate, bytes)) &&
    (differenceSum >= smallestSum || isSame(golden, candidate, bytes));
  if (!isSound) return false;
  add(goldenSums, row, goldenSum);
  add(candidateSums, row, candidateSum);
  add(differenceSums, row, differenceSum);
  return true;
}

function addFourSquares(at: usize, values: v128): void {
  const low = f64x2.promote_low_f32x4(values);
  const high = f64x2.promote_low_f32x4(v128.shuffle<f32>(values, values, 2, 3, 0, 1));
  v128.store(at, f64x2.add(v128.load(at), f64x2.mul(low, low)));
  v128.store(at, f64x2.add(v128.load(at, 16), f64x2.mul(high, high)), 16);
}

/** For values that `addQuickly` took. It sums in f64, since a column may be tiny where its row is not. */
export function addColumns<T>(golden: usize, candidate: usize, count: usize, column: usize): void {
  const goldenTotals = goldenColumns + column * 8;
  const differenceTotals = differenceColumns + column * 8;
  for (let index: usize = 0; index < count; index += 4) {
    const g = inline.always(loadFour<T>(golden + index * sizeof<T>()));
    const c = inline.always(loadFour<T>(candidate + index * sizeof<T>()));
    inline.always(addFourSquares(goldenTotals + index * 8, g));
    inline.always(addFourSquares(differenceTotals + index * 8, f32x4.sub(c, g)));
  }
}
