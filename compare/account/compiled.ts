import type { AccountEntry } from "../result.ts";
import { absentBlockEntries, blockEntries, excusedEntries, undeclaredEntries } from "./blocks.ts";
import { type Compared, leftOut, those } from "./entry.ts";

const inventories = [undeclaredEntries, absentBlockEntries, blockEntries, excusedEntries];

/** What was not compared of the compiled engine's blocks, beyond what holds for the eager one's too. */
export function compiledEntries(compared: Compared): AccountEntry[] {
  const { compiled, candidate } = compared;
  if (!compiled) return those(candidate.compiled && leftOut("blocks in the compiled model"));
  const key = ({ what, why }: AccountEntry) => `${what} ${why}`;
  const known = new Set(inventories.flatMap((list) => list(compared)).map(key));
  return inventories
    .flatMap((list) => list(compiled))
    .filter((entry) => entry.state !== "left out" && !known.has(key(entry)))
    .map((entry) =>
      entry.why ? { ...entry, why: `when compiled, ${entry.why}` } : { ...entry, what: `${entry.what}, when compiled` },
    );
}
