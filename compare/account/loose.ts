import { isDeepStrictEqual } from "node:util";
import { describesTheRun } from "../../goldens/dumps/plain-values.ts";
import type { Value } from "../../goldens/formats/value.ts";
import { count, someOf } from "../../harness/format.ts";
import { formatLimit } from "../judge/policy.ts";
import type { AccountEntry } from "../result.ts";
import { type Compared, leftOut, setAside, those, unchecked } from "./entry.ts";

/** The golden's named tensors that found no partner, and the plain values beside them. */
export function looseEntries({ golden, candidate, scope, tensors = {} }: Compared): AccountEntry[] {
  if (golden.exported) return [];
  if (scope.layers || scope.tokensOnly) return those(golden.tensors && leftOut("tensors outside the layers"));
  const missing = [...(golden.tensors?.keys() ?? [])].filter((name) => !Object.hasOwn(tensors, name));
  const differing = [...(golden.values ?? [])].flatMap(([name, value]) =>
    candidate.values?.has(name) && agree(value, candidate.values.get(name)!) ? [] : name,
  );
  const settings = differing.filter((name) => describesTheRun(name, candidate.values?.get(name)));
  const results = differing.filter((name) => !settings.includes(name));
  const advice = "Leave out any that is no result with --ignore NAME";
  return those(
    missing.length > 0 &&
      unchecked("the candidate", `it lacks ${count(missing.length, "tensor")} of the golden: ${someOf(missing)}`),
    results.length > 0 &&
      unchecked("the candidate", `it lacks ${someOf(results)} of the golden, or holds other values there. ${advice}`),
    settings.length > 0 && setAside(`${someOf(settings)}, which differ and only describe the run`),
  );
}

function agree(ours: Value, theirs: Value): boolean {
  const areFractions = typeof ours === "number" && typeof theirs === "number" && !Number.isInteger(ours);
  return areFractions
    ? Math.abs(theirs - ours) <= formatLimit.float32 * Math.abs(ours)
    : isDeepStrictEqual(ours, theirs);
}
