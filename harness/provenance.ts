import { hideWithin } from "./secrets.ts";

/** What could change the numbers, under dotted names such as `vllm.version` or `engine.dtype`. */
export type Provenance = Record<string, string>;

export interface ProvenanceChange {
  key: string;
  before: string | null;
  after: string | null;
}

/** Flattens nested facts, leaving out empty values. A user's settings must first go through `withoutSecrets`. */
export function toProvenance(facts: object): Provenance {
  return Object.fromEntries(flatten(hideWithin(facts), ""));
}

/** Lists all values of a key that differs among the parts of one run. */
export function mergeProvenances(parts: Provenance[]): Provenance {
  const values = new Map<string, Set<string>>();
  for (const [key, value] of parts.flatMap((part) => Object.entries(part)))
    values.set(key, (values.get(key) ?? new Set()).add(value));
  return Object.fromEntries([...values].map(([key, all]) => [key, [...all].join(", ")]));
}

/** Two backends report different settings, so between them only those that both have count. */
export function provenanceChanges(before: Provenance, after: Provenance): ProvenanceChange[] {
  const isShared = (key: string) => before.backend === after.backend || (key in before && key in after);
  return [...new Set([...Object.keys(before), ...Object.keys(after)])]
    .filter((key) => before[key] !== after[key] && isShared(key))
    .map((key) => ({ key, before: before[key] ?? null, after: after[key] ?? null }));
}

function flatten(facts: object, prefix: string): [string, string][] {
  return Object.entries(facts).flatMap(([name, value]): [string, string][] => {
    if (value === null || value === "") return [];
    if (typeof value === "object" && !Array.isArray(value)) return flatten(value, `${prefix}${name}.`);
    return [[prefix + name, typeof value === "string" ? value : JSON.stringify(value)]];
  });
}
