import { lastStartingBy } from "../../../harness/search.ts";
import type { TopTable } from "../generation.ts";
import { joinTables, sliceTable } from "../top-table.ts";

/** A ticket is this plus its list's number: nine digits, which no file has where a list belongs, and the most that V8 parses quickly. */
export const firstTicket = 5e8;

export interface Batch {
  /** The ticket of the table's first list. */
  ticket: number;
  table: TopTable;
  /** Per list, where its text ends in its file. */
  fileEnds: Float64Array;
}

/** Files whose top-k lists, nearly all of their bytes, were lifted into tables. */
export interface Lifted {
  /** Each file's JSON, with a ticket in place of each list. */
  outlines: Uint8Array[];
  batches: Batch[];
}

function batchOf(batches: Batch[], ticket: number): Batch | undefined {
  const batch = batches[lastStartingBy(batches, ticket, (own) => own.ticket)];
  return batch?.fileEnds[ticket - batch.ticket] === undefined ? undefined : batch;
}

/** The lists of `count` tickets in a row. Undefined where one is no ticket. */
export function redeem(batches: Batch[], first: number, count: number): TopTable | undefined {
  const parts: TopTable[] = [];
  for (let next = first; next < first + count; next += parts.at(-1)!.starts.length) {
    const batch = batchOf(batches, next);
    if (!batch) return undefined;
    parts.push(sliceTable(batch.table, next - batch.ticket, first + count - batch.ticket));
  }
  return joinTables(parts);
}

/** How many bytes of a file its outline's opening `text` stands for. */
export function bytesInFile(batches: Batch[], text: string): number {
  let [fileEnd, textEnd] = [0, 0];
  for (const { 0: digits, index } of text.matchAll(/(?<=[[,:]\s*)\d{9}/g)) {
    const batch = batchOf(batches, Number(digits));
    if (batch) [fileEnd, textEnd] = [batch.fileEnds[Number(digits) - batch.ticket]!, index + digits.length];
  }
  return fileEnd + Buffer.byteLength(text.slice(textEnd));
}
