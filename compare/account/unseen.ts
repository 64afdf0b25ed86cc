import type { AccountEntry } from "../result.ts";
import { type Compared, unchecked } from "./entry.ts";

const unknownEngine = "This release of the engine keeps it where goldens does not look";
const reasons = {
  selection: `its model is sparse, and no indexer's selection was found. ${unknownEngine}`,
  routing: `its model has experts, and no router was found. ${unknownEngine}`,
  inside: "the inside of its attention could not be recorded, and its notes say why",
};

/** Parts that the model has and a capture did not find. A golden that lacks them asks no replay for them. */
export function unseenEntries({ golden, candidate, scope, digests }: Compared): AccountEntry[] {
  return Object.entries(digests.length > 0 ? { "the golden": golden, "the candidate": candidate } : {}).flatMap(
    ([name, { manifest }]) =>
      (manifest?.unseen ?? [])
        .filter((part) => part !== "inside" || scope.deep !== false)
        .map((part) => unchecked(name, reasons[part], part === "inside" ? { next: "goldens compare --no-deep" } : {})),
  );
}
