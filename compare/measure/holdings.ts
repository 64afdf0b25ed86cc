import type { Block, Role, Rows } from "../../goldens/run/run.ts";
import type { CasePair } from "../align/cases.ts";
import { type Missing, missingRows } from "../align/missing.ts";

const goldensOwn: Role[] = ["routingMargin", "bankInput", "bankOutput", "bankExpertIds"];
const ofKernel: Role[] = ["query", "kernelOutput", "kernelSelection", "mhaQuery", "mhaOutput", "valueWeights"];
const ofCaches: Role[] = ["kvInput", "kvPages", "indexerPages", "indexerQuery", "indexerWeights"];
/** The last two are compared inside attention. Any other role is owed row by row, so a new one cannot be passed over. */
const notOwed = new Set([...goldensOwn, ...ofKernel, ...ofCaches]);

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
      .filter((role) => !notOwed.has(role))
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
