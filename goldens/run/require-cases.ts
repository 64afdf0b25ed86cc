import { GoldensError } from "../../harness/errors.ts";
import type { Run } from "./run.ts";

/** Refuses the name of a case that the run does not have. */
export function requireCases({ location, cases, generations }: Run, names: string[] | undefined): void {
  if (!names) return;
  const known = [...new Set([...cases, ...generations].map(({ name }) => name))];
  const unknown = names.find((name) => !known.includes(name));
  if (unknown !== undefined)
    throw new GoldensError(`${location} has no case "${unknown}" (it has ${known.slice(0, 30).join(", ") || "none"})`);
}
