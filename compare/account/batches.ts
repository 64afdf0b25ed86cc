import type { Run } from "../../goldens/run/run.ts";
import { groupBy } from "../../harness/group.ts";
import type { AccountEntry } from "../result.ts";
import { type Compared, unchecked } from "./entry.ts";

/** Kinds of step that the cases ask for and the candidate's engine could run, but did not. */
export function batchEntries({ candidate, digests, tokens, production, compiled }: Compared): AccountEntry[] {
  const isJudged = { tokens, pinned: digests.length > 0, production, compiled };
  const missed = (candidate.manifest?.batches ?? []).filter(({ pass, state }) => state === "missed" && isJudged[pass]);
  return [...new Set(missed.map(({ kind }) => kind))].map((kind) =>
    unchecked(
      kind,
      "the cases ask for it and the candidate's settings allow it, but its engine ran no such step. Look for a setting that holds requests back, a small KV cache, or a separate engine process",
    ),
  );
}

/** Kinds of step that no pass of a run reached. */
export function unreachedBatches({ manifest }: Run): string[] {
  const kinds = groupBy(manifest?.batches ?? [], ({ kind }) => kind);
  return [...kinds].flatMap(([kind, passes]) => (passes.some(({ state }) => state === "formed") ? [] : kind));
}
