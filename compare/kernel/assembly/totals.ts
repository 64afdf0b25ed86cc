/** Addresses of the arrays that the kernel adds to, each with one entry a row or one a column. */
export let goldenSums: usize;
export let candidateSums: usize;
export let differenceSums: usize;
export let goldenColumns: usize;
export let differenceColumns: usize;
export let nonFinite: usize;
export let columnRows: usize;
export let width: usize;
/** Values that are this large on both sides, with one sign, are left out. */
export let mask: f64;

export function prepare(
  rowWidth: usize,
  rows: usize,
  rowSums: usize,
  columnSums: usize,
  flags: usize,
  maskSize: f64,
): void {
  mask = maskSize;
  width = rowWidth;
  goldenSums = rowSums;
  candidateSums = rowSums + rows * 8;
  differenceSums = rowSums + rows * 16;
  goldenColumns = columnSums;
  differenceColumns = columnSums + width * 8;
  nonFinite = flags;
  columnRows = flags + rows;
}

export function add(array: usize, index: usize, value: f64): void {
  store<f64>(array + index * 8, load<f64>(array + index * 8) + value);
}
