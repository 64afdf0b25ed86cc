import type { Run } from "../goldens/run/run.ts";
import { isFloat } from "../goldens/tensor/dtype.ts";
import type { Tensor } from "../goldens/tensor/tensor.ts";
import { GoldensError } from "../harness/errors.ts";
import { count, someOf } from "../harness/format.ts";
import type { Problem } from "./judge/doubts.ts";
import { examine } from "./judge/examine.ts";
import type { Overrides } from "./judge/limits.ts";
import { gainScatter, toSample, withoutPadding } from "./judge/sample.ts";
import { uncalibrated } from "./judge/yardsticks.ts";
import { nonFiniteFlags } from "./kernel/measure-rows.ts";
import { loops } from "./loops/loops.ts";
import { type LooseErrors, measureLoose } from "./measure/loose.ts";
import type { Finding, TensorResult } from "./result.ts";
import { inForwardOrder } from "./tensor-order.ts";

/** Compares the tensors of two loose files by name. Integers must be equal. */
export async function compareTensors(
  golden: Run,
  candidate: Run,
  overrides: Overrides,
): Promise<{ tensors: Record<string, TensorResult>; findings: Finding[] }> {
  const pairs = pairTensors(golden, candidate);
  const [tensors, findings]: [[string, TensorResult][], Finding[]] = [[], []];
  const fixed = ({ dtype }: Tensor) =>
    overrides.exact || !isFloat(dtype) ? "exact" : overrides.tolerances?.error === undefined ? undefined : "tolerance";
  const measured = await Promise.all(
    pairs.map(([name, ours, theirs]) => measureLoose(name, { golden: ours, candidate: theirs }, fixed(ours))),
  );
  for (const [at, [name, ours]] of pairs.entries()) {
    const own = isFloat(ours.dtype) ? overrides : { exact: true, exactSource: "integers must be equal" };
    const { result, problem } = await judgeLoose(name, measured[at]!, [golden, candidate], own);
    tensors.push([name, result]);
    if (problem) findings.push({ place: `tensor "${name}"`, ...problem });
  }
  const doubt = (place: string, message: string) =>
    findings.push({ verdict: "inconclusive", place, message, patterns: [] });
  const missing =
    pairs.length < golden.tensors!.size
      ? [...golden.tensors!.keys()].filter((name) => !candidate.tensors!.has(name))
      : [];
  if (missing.length > 0)
    doubt("the candidate", `it lacks ${count(missing.length, "tensor")} of the golden: ${someOf(missing)}`);
  if (measured.every(({ errors }) => errors.blank)) doubt("both files", "every tensor is empty or all zeros");
  return { tensors: Object.fromEntries(tensors), findings };
}

function pairTensors(golden: Run, candidate: Run): [string, Tensor, Tensor][] {
  const [ours, theirs] = [golden.tensors!, candidate.tensors!];
  if (ours.size === 1 && theirs.size === 1)
    return [[[...ours.keys()][0]!, [...ours.values()][0]!, [...theirs.values()][0]!]];
  const shared = inForwardOrder([...ours.keys()].filter((name) => theirs.has(name)));
  if (shared.length > 0) return shared.map((name) => [name, ours.get(name)!, theirs.get(name)!]);
  throw new GoldensError(
    `no tensor has the same name in ${golden.location} (${someOf(ours.keys())}) and ${candidate.location} (${someOf(theirs.keys())}). Map them under \`names\` in goldens.yaml.`,
  );
}

async function judgeLoose(
  name: string,
  { errors, placeOf }: LooseErrors,
  runs: Run[],
  overrides: Overrides,
): Promise<{ result: TensorResult; problem?: Problem }> {
  const rows = errors.error.length;
  const sample = withoutPadding(toSample(errors, [{ name, promptLength: rows, golden: 0, candidate: 0, end: rows }]));
  // A sparse or peaked tensor has rows of one or two values, whatever its width.
  sample.gainNoise = gainScatter(sample);
  const { result, problem } = await examine(uncalibrated(sample, runs), overrides);
  const broken = loops.countFlagged(errors.nonFinite, nonFiniteFlags.golden);
  if (problem?.verdict !== "fail" && broken > 0) {
    const differs = overrides.exact && loops.countFlagged(errors.nonFinite, nonFiniteFlags.differ) > 0;
    const verdict = differs ? "fail" : "inconclusive";
    const message = `the golden holds NaN, or an infinity that the candidate lacks, in ${count(broken, "row")}`;
    return { result: { ...result, status: verdict }, problem: { verdict, message, patterns: [] } };
  }
  if (problem?.verdict === "fail" && placeOf && result.worst?.error)
    problem.message += `; a row here is a stretch of the tensor, and the worst is its ${placeOf(result.worst.position)}`;
  return { result, problem };
}
