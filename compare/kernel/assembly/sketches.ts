import { candidateSums, differenceSums, goldenSums, nonFinite, width } from "./totals";

/** The probe clamps to float16's largest value, so a size that reaches it stands for an infinity. */
const clamped = 65504.0;

/**
 * Estimates the sums of whole rows from their sketches: a row's size, then its projections. The length is exact and the
 * difference is not. Takes whole sketches.
 */
export function addSketches<T>(golden: usize, candidate: usize, first: usize, count: usize): void {
  const bytes = width * sizeof<T>();
  const projections = <f64>(width - 1);
  const end = (first + count) / width;
  for (let row = first / width; row < end; row++, golden += bytes, candidate += bytes) {
    const goldenSize = <f64>load<T>(golden);
    const candidateSize = <f64>load<T>(candidate);
    const broken = i32(!(goldenSize < clamped)) | (i32(!(candidateSize < clamped)) << 1);
    if (broken !== 0) {
      store<u8>(nonFinite + row, broken === 3 ? broken : broken | 4);
      continue;
    }
    let squares = 0.0;
    for (let at: usize = sizeof<T>(); at < bytes; at += sizeof<T>()) {
      const difference = <f64>load<T>(candidate + at) - <f64>load<T>(golden + at);
      squares += difference * difference;
    }
    const change = candidateSize - goldenSize;
    store<f64>(goldenSums + row * 8, goldenSize * goldenSize);
    store<f64>(candidateSums + row * 8, candidateSize * candidateSize);
    store<f64>(differenceSums + row * 8, max(squares / projections, change * change));
  }
}
