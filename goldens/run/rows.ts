import type { Rows } from "./run.ts";

export function rowsIn(parts: Pick<Rows, "positions">[] = []): number {
  return parts.reduce((rows, { positions }) => rows + positions.length, 0);
}
