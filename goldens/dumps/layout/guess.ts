const span = (from: number, length: number) => Array.from({ length }, (_, index) => from + index);

/** How many of the next prompts fill `rows` exactly, as when they are prefilled in one batch. */
function batchSize(lengths: number[], first: number, rows: number): number {
  let [size, left] = [0, rows];
  while (left > 0 && first + size < lengths.length) left -= lengths[first + size++]!;
  return left === 0 ? size : 0;
}

/**
 * Positions for calls that saved none. A call of one row a prompt is a decode step. Prompts take their lengths from
 * `lengths`; past its end, a prefill goes on after a call of the largest size, which is taken for a full chunk.
 */
export function guessPositions(calls: { call: number; rows: number }[], lengths: number[]): Int32Array[] {
  const chunk = calls.reduce((largest, { rows }) => Math.max(largest, rows), 0);
  /** The next position of each running prompt. */
  let running: number[] = [];
  let begun = 0;
  return calls.map(({ call, rows }, index) => {
    const before = calls[index - 1];
    const length = lengths[begun - 1];
    const prefilling =
      running.length === 1 && (length === undefined ? before?.rows === chunk : running[0]! + rows <= length);
    if (rows === 0) return new Int32Array();
    if (rows === running.length) {
      const skipped = call - before!.call - 1;
      running = running.map((next) => next + skipped + 1);
      return Int32Array.from(running, (next) => next - 1);
    }
    if (prefilling) {
      running[0]! += rows;
      return Int32Array.from(span(running[0]! - rows, rows));
    }
    const size = batchSize(lengths, begun, rows);
    running = size > 1 ? lengths.slice(begun, begun + size) : [rows];
    begun += running.length;
    return Int32Array.from(running.flatMap((length) => span(0, length)));
  });
}
