import { isCalled, results } from "../goldens/dumps/roles/names.ts";
import type { Run } from "../goldens/run/run.ts";
import { isFloat } from "../goldens/tensor/dtype.ts";
import { sliceRows, type Tensor } from "../goldens/tensor/tensor.ts";
import { GoldensError } from "../harness/errors.ts";
import { count, someOf } from "../harness/format.ts";
import { isFirm } from "./judge/alarm.ts";
import { unknownBasis } from "./judge/basis.ts";
import { examine } from "./judge/examine.ts";
import type { Overrides } from "./judge/limits.ts";
import { gainScatter, toSample, withoutPadding } from "./judge/sample.ts";
import { nonFiniteFlags } from "./kernel/measure-rows.ts";
import { type LooseErrors, measureLoose } from "./measure/loose.ts";
import { countFlagged } from "./measure/statistics.ts";
import type { Finding, TensorResult } from "./result.ts";
import { inForwardOrder } from "./tensor-order.ts";

/** Compares the tensors that two runs both name. Integers must be equal. */
export async function compareTensors(
  golden: Run,
  candidate: Run,
  overrides: Overrides,
): Promise<{ tensors: Record<string, TensorResult>; findings: Finding[] } | undefined> {
  const all = pairTensors(golden, candidate);
  if (all.length === 0) return undefined;
  const isCutList = ([, ours, theirs]: Pair) =>
    !isFloat(ours.dtype) &&
    [ours, theirs].every(({ shape }) => shape.length === 1) &&
    ours.shape[0] !== theirs.shape[0];
  // Two lists of ids differ if their lengths do. Where they first differ tells more.
  const pairs = all.map((pair): Pair => {
    const [name, ours, theirs] = pair;
    const length = Math.min(ours.shape[0]!, theirs.shape[0]!);
    return isCutList(pair) ? [name, sliceRows(ours, 0, length), sliceRows(theirs, 0, length)] : pair;
  });
  const [tensors, findings]: [[string, TensorResult][], Finding[]] = [[], []];
  const fixed = ({ dtype }: Tensor) =>
    overrides.exact || !isFloat(dtype) ? "exact" : overrides.tolerances?.error === undefined ? undefined : "tolerance";
  const measured = await Promise.all(
    pairs.map(([name, ours, theirs]) => measureLoose(name, { golden: ours, candidate: theirs }, fixed(ours))),
  );
  for (const [at, [name, ours]] of pairs.entries()) {
    const own = isFloat(ours.dtype) ? overrides : { exact: true, exactSource: "integers must be equal" };
    const { result, problem = isCutList(all[at]!) ? otherLength(all[at]!) : undefined } = await judgeLoose(
      name,
      measured[at]!,
      [golden, candidate],
      own,
    );
    tensors.push([name, { ...result, status: problem?.verdict ?? result.status }]);
    if (problem) findings.push({ place: `tensor "${name}"`, ...problem });
  }
  if (findings.length === 0 && holdOnlyTensors(golden, candidate) && measured.every(({ errors }) => errors.blank))
    findings.push({ place: "both files", ...doubt("every tensor is empty, all zeros or all infinite") });
  return { tensors: Object.fromEntries(tensors), findings };
}

/** A finding that has no place yet. */
type Problem = Omit<Finding, "place">;

const doubt = (message: string): Problem => ({ verdict: "inconclusive", message, patterns: [] });

type Pair = [name: string, golden: Tensor, candidate: Tensor];

function otherLength([, ours, theirs]: Pair): Problem {
  const message = `it has ${count(theirs.shape[0]!, "value")}, and the golden's has ${ours.shape[0]}`;
  return { verdict: "fail", message, patterns: [] };
}

function holdOnlyTensors(...runs: Run[]): boolean {
  return runs.every(({ blocks, generations }) => blocks.length + generations.length === 0);
}

function pairTensors(golden: Run, candidate: Run): Pair[] {
  const [ours, theirs] = [golden.tensors, candidate.tensors];
  if (!ours || !theirs) return [];
  const areAlone = holdOnlyTensors(golden, candidate);
  if (areAlone && ours.size === 1 && theirs.size === 1)
    return [[[...ours.keys()][0]!, [...ours.values()][0]!, [...theirs.values()][0]!]];
  const shared = inForwardOrder([...ours.keys()].filter((name) => theirs.has(name)));
  if (shared.length > 0 || !areAlone) return shared.map((name) => [name, ours.get(name)!, theirs.get(name)!]);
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
  const basis = { ...unknownBasis(runs), gainByChance: gainScatter(sample) };
  const { result, alarms } = await examine({ part: "output", sample, basis }, overrides);
  const alarm = alarms.find(isFirm) ?? alarms[0];
  const problem: Problem | undefined = alarm && { verdict: "fail", ...alarm.words, evidence: alarm.evidence };
  if (problem && alarm?.doubt?.noise) Object.assign(problem, doubt(`${problem.message}, ${alarm.doubt.reason}`));
  const broken = countFlagged(errors.nonFinite, nonFiniteFlags.golden);
  if (problem?.verdict !== "fail" && broken > 0) {
    const differs = overrides.exact && countFlagged(errors.nonFinite, nonFiniteFlags.differ) > 0;
    const verdict = differs ? "fail" : "inconclusive";
    const message = `the golden holds NaN, or an infinity that the candidate lacks, in ${count(broken, "row")}`;
    return { result, problem: { verdict, message, patterns: [] } };
  }
  // A buffer that neither side wrote to is equal too.
  if (!problem && errors.blank && isCalled(name.slice(name.lastIndexOf("/") + 1), results))
    return { result, problem: doubt("it is empty, all zeros or all infinite in both runs") };
  if (problem?.verdict === "fail" && placeOf && result.worst?.error)
    problem.message += `; a row here is a stretch of the tensor, and the worst is its ${placeOf(result.worst.position)}`;
  return { result, problem };
}
