import {
  add,
  candidateSums,
  columnRows,
  differenceColumns,
  differenceSums,
  goldenColumns,
  goldenSums,
  mask,
  nonFinite,
} from "./totals";

function widened<T>(value: T): f64 {
  return sizeof<T>() === 2 ? <f64>reinterpret<f32>((<u32>value) << 16) : <f64>value;
}

/** 1 for a NaN or an infinity. */
function isSpecial(value: f64): i32 {
  return i32(!(abs(value) < Infinity));
}

/** Long integers are subtracted before they are rounded, so that unequal ones never look equal. */
function distance<T>(golden: T, candidate: T): f64 {
  if (isInteger<T>() && sizeof<T>() === 8) return <f64>(<u64>(max(golden, candidate) - min(golden, candidate)));
  return widened(candidate) - widened(golden);
}

/** A mask this low may be minus infinity on the other side. No activation overflows from here. */
const hugeMask: f64 = -1e9;

/** One value at a time in f64, which is right for any values. */
export function addCarefully<T>(golden: usize, candidate: usize, count: usize, row: usize, column: usize): void {
  const withColumns = load<u8>(columnRows + row) !== 0;
  let goldenSum = 0.0;
  let candidateSum = 0.0;
  let differenceSum = 0.0;
  let flags = 0;
  for (let index: usize = 0; index < count; index++) {
    const storedGolden = load<T>(golden + index * sizeof<T>());
    const storedCandidate = load<T>(candidate + index * sizeof<T>());
    const g = inline.always(widened(storedGolden));
    const c = inline.always(widened(storedCandidate));
    const specials = isSpecial(g) | (isSpecial(c) << 1);
    if (specials === 0) {
      if (min(g, c) >= mask || max(g, c) <= -mask) continue;
      const difference = inline.always(distance(storedGolden, storedCandidate));
      let square = difference * difference;
      if (isFloat<T>() && sizeof<T>() === 8 && square === 0 && difference !== 0) square = f64.MIN_VALUE;
      goldenSum += g * g;
      candidateSum += c * c;
      differenceSum += square;
      if (withColumns) {
        add(goldenColumns, column + index, g * g);
        add(differenceColumns, column + index, square);
      }
    } else if (g !== c && max(g, c) <= hugeMask) {
      // They mask alike, and only `--exact` tells them apart.
      differenceSum += f64.MIN_VALUE;
    } else {
      // Equal infinities, or two NaNs, are alike.
      const alike = specials === 3 && (g === c || !(abs(g) === Infinity || abs(c) === Infinity));
      flags |= specials | (alike ? 0 : 4) | (Number.isNaN(g) ? 8 : 0);
    }
  }
  add(goldenSums, row, goldenSum);
  add(candidateSums, row, candidateSum);
  add(differenceSums, row, differenceSum);
  store<u8>(nonFinite + row, load<u8>(nonFinite + row) | <u8>flags);
}
