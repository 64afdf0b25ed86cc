import type { Block, Role, Rows } from "../../goldens/run/run.ts";
import type { CasePair } from "../align/cases.ts";
import { type Missing, missingRows } from "../align/missing.ts";

/** Every role has a use, so that a new one cannot be stored and then passed over. */
const uses: Record<Role, "compared row by row" | "input or evidence of the golden" | "compared inside attention"> = {
  input: "compared row by row",
  output: "compared row by row",
  outputSketch: "compared row by row",
  arrival: "compared row by row",
  arrivalSketch: "compared row by row",
  expertIds: "compared row by row",
  expertWeights: "compared row by row",
  routerLogits: "compared row by row",
  selection: "compared row by row",
  choiceDigest: "compared row by row",
  routingMargin: "input or evidence of the golden",
  bankInput: "input or evidence of the golden",
  bankOutput: "input or evidence of the golden",
  bankExpertIds: "input or evidence of the golden",
  query: "compared inside attention",
  kernelOutput: "compared inside attention",
  kernelSelection: "compared inside attention",
  mhaQuery: "compared inside attention",
  mhaOutput: "compared inside attention",
  valueWeights: "compared inside attention",
  kvInput: "compared inside attention",
  kvPages: "compared inside attention",
  indexerPages: "compared inside attention",
  indexerQuery: "compared inside attention",
  indexerWeights: "compared inside attention",
};

/** One of a block's tensors, of which a run lacks rows. */
export interface Shortage extends Missing {
  lacking: "golden" | "candidate";
  role: Role | "others";
  /** The role, or the dump's own key. */
  key: string;
}

/** Holds every tensor of the golden's block against the candidate's. Two dumps must also not show holes in the golden. */
export function shortagesOf(golden: Block, candidate: Block, cases: CasePair[]): Shortage[] {
  // What a dump calls its input arrives in a replay, before the input is pinned.
  const partnerOf = (role: Role) =>
    (role === "input" && !golden.rows.arrival && candidate.rows.arrival) || candidate.rows[role];
  const tensors = [
    ...(Object.keys(golden.rows) as Role[])
      .filter((role) => uses[role] === "compared row by row")
      .sort((a, b) => Number(b === "output") - Number(a === "output"))
      .map((role) => ({ role, key: role, golden: golden.rows[role] ?? [], candidate: partnerOf(role) ?? [] })),
    ...Object.entries(golden.others ?? {}).map(([key, rows]) => ({
      role: "others" as const,
      key,
      golden: rows,
      candidate: candidate.others?.[key] ?? [],
    })),
  ];
  const sides = golden.facts || candidate.facts ? (["candidate"] as const) : (["candidate", "golden"] as const);
  const sameCalls = golden.rows.output?.length === candidate.rows.output?.length;
  // A tensor of a whole call has no partner where the runs' calls differ.
  const isOwed = ({ golden: ours, candidate: theirs }: Record<"golden" | "candidate", Rows[]>) =>
    !(ours[0]?.ofCall || theirs[0]?.ofCall) || theirs.length === 0 || (sameCalls && ours.length !== theirs.length);
  return tensors
    .filter(isOwed)
    .flatMap(({ role, key, ...parts }) =>
      sides
        .map((lacking) => ({ ...missingRows(parts, cases, lacking), lacking, role, key }))
        .filter(({ rows, cached, later }) => rows + cached + later > 0),
    );
}
