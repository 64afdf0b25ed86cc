import type { Run } from "../goldens/run/run.ts";
import { isFloat } from "../goldens/tensor/dtype.ts";
import { elementCount, type Tensor } from "../goldens/tensor/tensor.ts";
import { GoldensError } from "../harness/errors.ts";
import { count, someOf } from "../harness/format.ts";
import { examine } from "./judge/examine.ts";
import type { Overrides } from "./judge/limits.ts";
import { toSample } from "./judge/sample.ts";
import { uncalibrated } from "./judge/yardsticks.ts";
import { measureErrors } from "./measure/row-errors.ts";
import type { Finding, TensorResult } from "./result.ts";

/** In a narrower row, chance alone makes large relative errors. */
const narrowestRow = 32;

/** Compares the tensors of two loose files by name. Integers must be equal. */
export async function compareTensors(
  golden: Run,
  candidate: Run,
  overrides: Overrides,
): Promise<{ tensors: Record<string, TensorResult>; findings: Finding[] }> {
  const pairs = pairTensors(golden, candidate);
  const [tensors, findings]: [[string, TensorResult][], Finding[]] = [[], []];
  const measured = await Promise.all(pairs.map(([name, ours, theirs]) => measureTensor(name, ours, theirs)));
  for (const [at, [name, ours]] of pairs.entries()) {
    const { result, problem } = await examine(
      uncalibrated(measured[at]!, [golden, candidate]),
      isFloat(ours.dtype) ? overrides : { exact: true },
    );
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
  if (measured.every(({ blank }) => blank)) doubt("both files", "every tensor is empty or all zeros");
  return { tensors: Object.fromEntries(tensors), findings };
}

function pairTensors(golden: Run, candidate: Run): [string, Tensor, Tensor][] {
  const [ours, theirs] = [golden.tensors!, candidate.tensors!];
  if (ours.size === 1 && theirs.size === 1)
    return [[[...ours.keys()][0]!, [...ours.values()][0]!, [...theirs.values()][0]!]];
  const pairs = [...ours].flatMap(([name, tensor]): [string, Tensor, Tensor][] =>
    theirs.has(name) ? [[name, tensor, theirs.get(name)!]] : [],
  );
  if (pairs.length > 0) return pairs;
  throw new GoldensError(
    `no tensor has the same name in ${golden.location} (${someOf(ours.keys())}) and ${candidate.location} (${someOf(theirs.keys())}). Map them under \`names\` in goldens.yaml.`,
  );
}

async function measureTensor(name: string, golden: Tensor, candidate: Tensor) {
  const [ours, theirs] = [golden, candidate].map(({ shape }) => shape.filter((size) => size !== 1));
  if (ours!.join() !== theirs!.join())
    throw new GoldensError(
      `tensor "${name}" has shape [${golden.shape}] in the golden and [${candidate.shape}] in the candidate`,
    );
  const elements = elementCount(golden.shape);
  const last = ours!.at(-1) ?? 1;
  const width = last < narrowestRow ? elements : last;
  const rows = elements === 0 ? 0 : elements / width;
  const pairs =
    rows > 0
      ? [{ golden: { ...golden, shape: [rows, width] }, candidate: { ...candidate, shape: [rows, width] } }]
      : [];
  const aligned = {
    pairs,
    case: new Int32Array(rows),
    position: new Int32Array(rows).map((_, row) => row),
    goldenRows: rows,
  };
  return toSample(await measureErrors(name, aligned), [
    { name, promptLength: rows, golden: 0, candidate: 0, end: rows },
  ]);
}
