import { isCalled, results } from "../goldens/dumps/roles/names.ts";
import type { Run } from "../goldens/run/run.ts";
import { isFloat } from "../goldens/tensor/dtype.ts";
import { sliceRows, type Tensor } from "../goldens/tensor/tensor.ts";
import { GoldensError } from "../harness/errors.ts";
import { count, someOf } from "../harness/format.ts";
import { isTiming } from "./account/loose.ts";
import { matchTopKOrder } from "./align/top-k-order.ts";
import { isFirm } from "./judge/alarm.ts";
import { unknownBasis } from "./judge/basis.ts";
import { examine } from "./judge/examine.ts";
import { fixesLimits, type Overrides } from "./judge/limits.ts";
import { gainScatter, toSample, withoutPadding } from "./judge/sample.ts";
import { nonFiniteFlags, type TensorPair } from "./kernel/measure-rows.ts";
import { measureLoose } from "./measure/loose.ts";
import { countFlagged } from "./measure/statistics.ts";
import type { Finding } from "./result.ts";
import { inForwardOrder } from "./tensor-order.ts";

/** Compares the tensors that two runs both name. Integers must be equal. */
export async function compareTensors(golden: Run, candidate: Run, overrides: Overrides) {
  const pairs = pairTensors(golden, candidate);
  if (pairs.size === 0) return undefined;
  const reordered = overrides.exact ? [] : await matchTopKOrder(pairs);
  const judged = await Promise.all(
    [...pairs].map(([name, pair]) => judgeLoose(name, pair, [golden, candidate], overrides)),
  );
  const findings = judged.flatMap(({ name, problem }) => (problem ? { place: `tensor "${name}"`, ...problem } : []));
  if (findings.length === 0 && holdOnlyTensors(golden, candidate) && judged.every(({ blank }) => blank))
    findings.push({ place: "both files", ...doubt("every tensor is empty, all zeros or all infinite") });
  return { tensors: Object.fromEntries(judged.map(({ name, result }) => [name, result])), findings, reordered };
}

/** A finding that has no place yet. */
type Problem = Omit<Finding, "place">;

const doubt = (message: string): Problem => ({ verdict: "inconclusive", message, patterns: [] });

function holdOnlyTensors(...runs: Run[]): boolean {
  return runs.every(({ blocks, generations }) => blocks.length + generations.length === 0);
}

function pairTensors(golden: Run, candidate: Run): Map<string, TensorPair> {
  const [ours, theirs] = [golden.tensors, candidate.tensors];
  if (!ours || !theirs) return new Map();
  const pair = (name: string, other = name) =>
    [name, { golden: ours.get(name)!, candidate: theirs.get(other)! }] as const;
  const areAlone = holdOnlyTensors(golden, candidate);
  if (areAlone && ours.size === 1 && theirs.size === 1)
    return new Map([pair([...ours.keys()][0]!, [...theirs.keys()][0])]);
  const shared = inForwardOrder([...ours.keys()].filter((name) => theirs.has(name)));
  if (shared.length > 0 || !areAlone)
    return new Map(shared.filter((name) => !isTiming(name, ours.get(name)!)).map((name) => pair(name)));
  throw new GoldensError(
    `no tensor has the same name in ${golden.location} (${someOf(ours.keys())}) and ${candidate.location} (${someOf(theirs.keys())}). Map them under \`names\` in goldens.yaml.`,
  );
}

async function judgeLoose(
  name: string,
  { golden: ours, candidate: theirs }: TensorPair,
  runs: Run[],
  given: Overrides,
) {
  const overrides = isFloat(ours.dtype) ? given : { exact: true, exactSource: "integers must be equal" };
  const fixed = overrides.exact ? "exact" : fixesLimits(overrides) ? "tolerance" : undefined;
  // Two lists of ids differ if their lengths do. Where they first differ tells more.
  const [length = 0, other = 0] = [ours.shape[0], theirs.shape[0]];
  const isCut = !isFloat(ours.dtype) && [ours, theirs].every(({ shape }) => shape.length === 1) && length !== other;
  const shared = (tensor: Tensor) => (isCut ? sliceRows(tensor, 0, Math.min(length, other)) : tensor);
  const { errors, placeOf } = await measureLoose(name, { golden: shared(ours), candidate: shared(theirs) }, fixed);

  const rows = errors.error.length;
  const sample = withoutPadding(toSample(errors, [{ name, promptLength: rows, golden: 0, candidate: 0, end: rows }]));
  // A sparse or peaked tensor has rows of one or two values, whatever its width.
  const basis = { ...unknownBasis(runs), gainByChance: gainScatter(sample) };
  const { result, alarms } = await examine({ part: "output", sample, basis }, overrides);
  const alarm = alarms.find(isFirm) ?? alarms[0];
  const broken = countFlagged(errors.nonFinite, nonFiniteFlags.golden);
  let problem: Problem | undefined;
  if (alarm && !alarm.doubt?.noise) {
    problem = { verdict: "fail", ...alarm.words, evidence: alarm.evidence };
    if (placeOf && result.worst?.error)
      problem.message += `; a row here is a stretch of the tensor, and the worst is its ${placeOf(result.worst.position)}`;
  } else if (broken > 0) {
    problem = doubt(`the golden holds NaN, or an infinity that the candidate lacks, in ${count(broken, "row")}`);
    if (overrides.exact && countFlagged(errors.nonFinite, nonFiniteFlags.differ) > 0) problem.verdict = "fail";
  } else if (alarm)
    problem = { ...alarm.words, ...doubt(`${alarm.words.message}, ${alarm.doubt!.reason}`), evidence: alarm.evidence };
  // A buffer that neither side wrote to is equal too.
  else if (errors.blank && isCalled(name.slice(name.lastIndexOf("/") + 1), results))
    problem = doubt("it is empty, all zeros or all infinite in both runs");
  else if (isCut)
    problem = {
      verdict: "fail",
      message: `it has ${count(other, "value")}, and the golden's has ${length}`,
      patterns: [],
    };
  return { name, result: { ...result, status: problem?.verdict ?? result.status }, problem, blank: errors.blank };
}
