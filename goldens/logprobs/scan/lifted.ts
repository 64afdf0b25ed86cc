import type { TopTable } from "../generation.ts";
import { sliceTable } from "../top-table.ts";

/** A ticket is this plus its list's number: nine digits, which no file has where a list belongs, and the most that V8 parses quickly. */
export const firstTicket = 5e8;

/** A file whose top-k lists, nearly all of its bytes, were lifted into a table. */
export interface Lifted {
  /** Its JSON, with a ticket in place of each list. */
  outline: string;
  table: TopTable;
  /** Per list, where its text ends in the file. */
  fileEnds: Float64Array;
}

/** The lists of `count` tickets in a row. Undefined where one is no ticket. */
export function redeem({ table }: Lifted, first: number, count: number): TopTable | undefined {
  const from = first - firstTicket;
  return from + count <= table.starts.length ? sliceTable(table, from, from + count) : undefined;
}

/** Where in the file a position of its outline lies. */
export function byteInFile({ outline, fileEnds }: Lifted, position: number): number {
  const text = outline.slice(0, position);
  let [fileEnd, textEnd] = [0, 0];
  for (const { 0: digits, index } of text.matchAll(/(?<=[[,:]\s*)\d{9}/g)) {
    const listEnd = fileEnds[Number(digits) - firstTicket];
    if (listEnd) [fileEnd, textEnd] = [listEnd, index + digits.length];
  }
  return fileEnd + Buffer.byteLength(text.slice(textEnd));
}
