import { isDeepStrictEqual } from "node:util";
import { describesTheRun } from "../../goldens/dumps/plain-values.ts";
import type { Value } from "../../goldens/formats/value.ts";
import { elementCount, type Tensor } from "../../goldens/tensor/tensor.ts";
import { count, someOf } from "../../harness/format.ts";
import { formatLimit } from "../judge/policy.ts";
import type { AccountEntry } from "../result.ts";
import { type Compared, leftOut, setAside, those, unchecked } from "./entry.ts";

const timing =
  /(^|[^a-z])((time(stamp)?|timing|elapsed|duration|latency|seconds)(_(s|secs?|[mun]s))?|(kernel|gpu|cuda|wall|total)_[mun]s)$/i;

/** One number that says how long a run took. A tensor of more values may be a result, whatever its name. */
export function isTiming(name: string, { shape }: Tensor): boolean {
  return elementCount(shape) === 1 && timing.test(name);
}

/** The golden's named tensors that found no partner, and the plain values beside them. */
export function looseEntries({ golden, candidate, scope, tensors = {}, reordered = [] }: Compared): AccountEntry[] {
  if (golden.exported) return [];
  if (scope.layers || scope.tokensOnly) return those(golden.tensors && leftOut("tensors outside the layers"));
  const unpaired = [...(golden.tensors?.keys() ?? [])].filter((name) => !Object.hasOwn(tensors, name));
  const timings = unpaired.filter((name) => isTiming(name, golden.tensors!.get(name)!));
  const missing = unpaired.filter((name) => !timings.includes(name));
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
    timings.length > 0 && setAside(`${someOf(timings)}, taken for timings`),
    reordered.length > 0 && setAside(`the order within the rows of ${someOf(reordered)}`),
  );
}

function agree(ours: Value, theirs: Value): boolean {
  const areFractions = typeof ours === "number" && typeof theirs === "number" && !Number.isInteger(ours);
  return areFractions
    ? Math.abs(theirs - ours) <= formatLimit.float32 * Math.abs(ours)
    : isDeepStrictEqual(ours, theirs);
}
