interface Call {
  positions: Int32Array;
  /** What earlier calls left at each row. */
  buffer: number[];
  /** The next position of each prompt in the call before. */
  awaited: number[];
  /** Whether its first row belongs to a running prompt. */
  continues: boolean;
  following: Int32Array | undefined;
}

/** Rows that pad a call lie at its end. They hold -1, or 0, or what an earlier call left in the buffer. */
export function unpaddedLength(call: Call): number {
  const { positions, continues } = call;
  let rows = positions.length;
  while (rows > 0 && positions[rows - 1]! <= 0) rows--;
  const kept = rows + lonelyStarts(call, rows);
  if (kept > rows) return kept;
  if (rows === 0) return Number(positions[0] === 0 && positions[1] !== 0);
  return continues ? withoutStale(call, rows) : rows;
}

/** How many runs of rising positions start at this one, among the first `rows`. */
function runsAt(position: number, positions: Int32Array, rows: number): number {
  let runs = 0;
  for (let row = 0; row < rows; row++)
    runs += Number(positions[row] === position && positions[row - 1] !== position - 1);
  return runs;
}

/** A 0 at the end is a prompt's first token if the next call goes on from it. */
function lonelyStarts({ positions, buffer, following }: Call, rows: number): number {
  if (!following || positions[rows] !== 0) return 0;
  const fresh = following.map((position, row) => (position === (positions[row] ?? buffer[row]) ? -1 : position));
  const earlier = positions.subarray(0, rows).filter((position, row) => position === 0 && positions[row + 1] !== 1);
  const unexplained =
    fresh.filter((position, row) => position === 1 && following[row - 1] !== 0).length - earlier.length;
  return positions.subarray(rows, rows + Math.max(0, unexplained)).filter((position) => position === 0).length;
}

function withoutStale({ positions, buffer, awaited }: Call, rows: number): number {
  let fresh = rows;
  while (fresh > 0 && positions[fresh - 1] === buffer[fresh - 1]) fresh--;
  const stepsBack = () =>
    fresh > 0 && fresh < rows && positions[fresh]! > 0 && positions[fresh]! <= positions[fresh - 1]!;
  // A row that a running prompt waits for is real, whatever lay there before.
  const isAwaited = (position: number) =>
    awaited.filter((next) => next === position).length > runsAt(position, positions, fresh);
  while (stepsBack() && isAwaited(positions[fresh]!)) fresh++;
  return stepsBack() ? fresh : rows;
}
