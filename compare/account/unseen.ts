import type { AccountEntry } from "../result.ts";
import { type Compared, unchecked } from "./entry.ts";

const unknownEngine = "This release of the engine keeps it where goldens does not look";
const reasons = {
  selection: `its model is sparse, and no indexer's selection was found. ${unknownEngine}`,
  routing: `its model has experts, and no router was found. ${unknownEngine}`,
  inside: "the inside of its attention could not be recorded, and its notes say why",
};

type Part = keyof typeof reasons;

/** Parts that the model has and a capture did not find. A golden that lacks them asks no replay for them. */
export function unseenEntries({ golden, candidate, scope, digests }: Compared): AccountEntry[] {
  // A replay of a few layers cannot tell from the config what they should have. Its golden can.
  const lost = (part: Part, fact: "indexerLayer" | "experts") =>
    candidate.manifest?.provenance.backend !== undefined &&
    digests.some(({ facts }) => facts.golden?.[fact] !== undefined && facts.candidate?.[fact] === undefined)
      ? [part]
      : [];
  const lacking = [
    ...(candidate.manifest?.unseen ?? []),
    ...lost("selection", "indexerLayer"),
    ...lost("routing", "experts"),
  ];
  const entries = (name: string, parts: Part[] = []) =>
    [...new Set(parts)]
      .filter((part) => digests.length > 0 && (part !== "inside" || scope.deep !== false))
      .map((part) => unchecked(name, reasons[part], part === "inside" ? { next: "goldens compare --no-deep" } : {}));
  return [...entries("the golden", golden.manifest?.unseen), ...entries("the candidate", lacking)];
}
