/** Sums of squares, one entry a row. They cover only the elements that are finite on both sides. */
export interface RowSums {
  golden: Float64Array;
  candidate: Float64Array;
  /** Of candidate minus golden: exactly 0 if and only if the values are equal. */
  difference: Float64Array;
  /** Bits of `nonFiniteFlags`. */
  nonFinite: Uint8Array;
  /** One entry a column, summed over the rows of `columnRows`. */
  columns?: { golden: Float64Array; difference: Float64Array };
}

/** A side holds a NaN or an infinity; the sides differ in their place or kind; the golden holds a NaN. */
export const nonFiniteFlags = { golden: 1, candidate: 2, differ: 4, goldenNaN: 8 } as const;

export function zeroSums(rows: number, width?: number): RowSums {
  return {
    golden: new Float64Array(rows),
    candidate: new Float64Array(rows),
    difference: new Float64Array(rows),
    nonFinite: new Uint8Array(rows),
    columns: width === undefined ? undefined : { golden: new Float64Array(width), difference: new Float64Array(width) },
  };
}

function addAt(total: Float64Array, part: Float64Array, first: number): void {
  for (let index = 0; index < part.length; index++) total[first + index]! += part[index]!;
}

export function addSums(total: RowSums, part: RowSums, at: { firstRow: number; firstColumn: number }): void {
  for (const key of ["golden", "candidate", "difference"] as const) addAt(total[key], part[key], at.firstRow);
  for (let row = 0; row < part.nonFinite.length; row++) total.nonFinite[at.firstRow + row]! |= part.nonFinite[row]!;
  if (!part.columns) return;
  for (const key of ["golden", "difference"] as const) addAt(total.columns![key], part.columns[key], at.firstColumn);
}
