import { isDeepStrictEqual } from "node:util";
import type { Rows } from "../../goldens/run/run.ts";
import { groupBy } from "../../harness/group.ts";
import type { CasePair } from "./cases.ts";

/** The rows of one tensor that one run holds and the other does not. */
export interface Missing {
  rows: number;
  /** How many the run that has them holds in all. */
  of: number;
  first?: { case: string; position: number };
  /** How many more start a prompt, and were computed for another that starts alike, as under a prefix cache. */
  cached: number;
  /** How many more lie past the golden's last row, as where the candidate ran more steps. */
  later: number;
}

type Side = "golden" | "candidate";

/** Counts the rows that `lacking` does not hold, up to any fork. */
export function missingRows(parts: Record<Side, Rows[]>, cases: CasePair[], lacking: Side): Missing {
  const holding = lacking === "golden" ? "candidate" : "golden";
  const [held, other] = [parts[holding], parts[lacking]].map((rows) => groupBy(rows, (part) => part.case));
  const missing: Missing = { rows: 0, of: 0, cached: 0, later: 0 };
  let computed: Set<number> | undefined;
  const isComputed = (context: number | undefined) => {
    computed ??= new Set(
      cases.flatMap((pair) =>
        positionsOf(other!.get(pair[lacking])).flatMap((position) => pair.contexts?.[position] ?? []),
      ),
    );
    return context !== undefined && computed.has(context);
  };
  // A case has several pairs where the candidate computed its rows again.
  for (const pairs of groupBy(cases, (pair) => pair.golden).values()) {
    const partsOf = (byCase: typeof held, side: Side) =>
      [...new Set(pairs.map((pair) => pair[side]))].flatMap((index) => byCase!.get(index) ?? []);
    const [ours, theirs, pair] = [partsOf(held, holding), partsOf(other, lacking), pairs[0]!];
    for (const { positions } of ours) missing.of += positions.length;
    if (ours.every(({ positions }, at) => isDeepStrictEqual(positions, theirs[at]?.positions))) continue;
    const present = positionsOf(theirs);
    const [isPresent, start] = [new Set(present), present.reduce((a, b) => Math.min(a, b), Infinity)];
    const end = lacking === "golden" ? (pair.rows ?? present.reduce((a, b) => Math.max(a, b), 0)) : Infinity;
    for (const position of new Set(positionsOf(ours))) {
      if (isPresent.has(position) || position >= pair.end) continue;
      if (position >= end) missing.later++;
      else if (position < start && start < pair.promptLength && isComputed(pair.contexts?.[position])) missing.cached++;
      else if (missing.rows++ === 0) missing.first = { case: pair.name, position };
    }
  }
  return missing;
}

function positionsOf(parts: Rows[] = []): number[] {
  return parts.flatMap(({ positions }) => Array.from(positions));
}
