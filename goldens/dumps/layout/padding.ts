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
  if (rows === 0) return Number(positions[0] === 0 && positions[1] !== 0);
  const fresh = continues ? withoutStale(call, rows) : rows;
  return fresh < rows && isContinued(call, fresh, positions[rows - 1]!) ? rows : fresh;
}

function withoutStale({ positions, buffer, awaited }: Call, rows: number): number {
  let fresh = rows;
  while (fresh > 0 && positions[fresh - 1] === buffer[fresh - 1]) fresh--;
  const stepsBack = () =>
    fresh > 0 && fresh < rows && positions[fresh]! > 0 && positions[fresh]! <= positions[fresh - 1]!;
  // A row that a running prompt waits for is real, whatever lay there before.
  const isAwaited = (position: number) =>
    awaited.filter((next) => next === position).length > runsFrom(position, positions.subarray(0, fresh)).length;
  while (stepsBack() && isAwaited(positions[fresh]!)) fresh++;
  return stepsBack() ? fresh : rows;
}

/** Whether the next call goes on from the `last` position, more often than the fresh rows explain. */
function isContinued({ positions, buffer, following }: Call, fresh: number, last: number): boolean {
  if (!following) return false;
  const going = runsFrom(last + 1, following).filter(
    (row) => row === 0 || following[row] !== (positions[row] ?? buffer[row]),
  );
  return (
    going.length >
    positions.subarray(0, fresh).filter((own, row) => own === last && positions[row + 1] !== last + 1).length
  );
}

/** The rows at which a run of rising positions starts at this one. */
function runsFrom(position: number, positions: Int32Array): number[] {
  return [...positions.keys()].filter((row) => positions[row] === position && positions[row - 1] !== position - 1);
}
