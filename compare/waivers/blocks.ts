import type { BlockWaiver, Waiver } from "../../harness/config/gate.ts";
import { type BlockCase, examine, type JudgedBlock, judgeBlock, type TensorCase } from "../judge/block.ts";
import type { Overrides } from "../judge/limits.ts";
import { levelOf, type Sample } from "../judge/sample.ts";
import { largest } from "../measure/statistics.ts";
import type { Finding, Part, Status, TensorResult } from "../result.ts";
import { shownError } from "../views.ts";
import { type Claim, claim, refusal } from "./outcome.ts";
import { coversBlock, coversRow, isForBlocks, rowsOf } from "./place.ts";

export interface WaiverOptions extends Overrides {
  waivers?: Waiver[];
}

/** Faults that a bound on rows' errors says nothing about. */
const unwaivable = { nan: "NaN", routing: "routing", selection: "a selection", ranks: "ranks that disagree" };

/**
 * Judges a block, and then again without the rows that are waived. A second fault in the other rows, in the routing
 * or in another tensor thus fails as it would have alone.
 */
export async function judgeWithWaivers(
  block: BlockCase,
  options: WaiverOptions,
): Promise<JudgedBlock & { claims: Claim[] }> {
  const first = await judgeBlock(block, options);
  const waivers = (options.waivers ?? []).filter(isForBlocks).filter((waiver) => coversBlock(waiver, block.measure));
  const claims: (Claim & { waiver: BlockWaiver })[] = [];
  for (const waiver of waivers) {
    const failure = first.findings.find(({ verdict, block }) => verdict === "fail" && block?.part === waiver.part);
    const made =
      failure && (await tryWaiver(waiver, failure, waiver.part === "input" ? block.arrival! : block.output, options));
    if (made) claims.push({ ...made, waiver });
  }
  const applied = (part: Part) =>
    claims.flatMap(({ state, waiver }) => (state === "applied" && waiver.part === part ? [waiver] : []));
  const explained = (findings: Finding[]) =>
    findings.map((finding) => {
      const own = claims.filter(({ waiver }) => finding.verdict === "fail" && waiver.part === finding.block?.part);
      const why =
        own.find(({ state }) => state !== "applied")?.why ?? (own[0] && "this is besides what is waived there");
      return why ? { ...finding, message: `${finding.message}; ${why}` } : finding;
    });
  if (claims.every(({ state }) => state !== "applied"))
    return { ...first, findings: explained(first.findings), claims };

  const arrival = block.arrival && without(block.arrival, applied("input"));
  const { result, findings } = await judgeBlock(
    { ...block, arrival, output: without(block.output, applied("output")) },
    options,
  );
  const marked = (status: Status) => (status === "pass" ? "waived" : status);
  // The figures stay those of all rows.
  const shown = (part: Part, whole?: TensorResult, rest?: TensorResult) =>
    whole && rest && applied(part).length > 0 ? { ...whole, status: marked(rest.status) } : rest;
  return {
    claims,
    findings: explained(findings),
    result: {
      ...result,
      status: marked(result.status),
      arrival: shown("input", first.result.arrival, result.arrival),
      output: shown("output", first.result.output, result.output),
    },
  };
}

/** Nothing, where the waiver's own rows are healthy. */
async function tryWaiver(
  waiver: BlockWaiver,
  failure: Finding,
  tensor: TensorCase,
  overrides: Overrides,
): Promise<Claim | undefined> {
  const fault = Object.entries(unwaivable).find(([pattern]) => failure.patterns.some((own) => own === pattern));
  if (fault) return refusal(waiver, fault[1]);
  const { sample } = tensor;
  const rows = sample.judged.filter((row) => coversRow(waiver, sample, row));
  const { problem } = await examine({ ...tensor, judged: narrowed(sample, rows) }, overrides);
  if (problem?.verdict !== "fail") return undefined;
  const finding = { ...failure, ...problem, place: failure.place + rowsOf(waiver) };
  return claim(waiver, largest(Array.from(rows, (row) => shownError(sample, row))), [finding]);
}

function without(tensor: TensorCase, waivers: BlockWaiver[]): TensorCase {
  if (waivers.length === 0) return tensor;
  const { sample, yardsticks } = tensor;
  const rows = sample.judged.filter((row) => !waivers.some((waiver) => coversRow(waiver, sample, row)));
  const judged = narrowed(sample, rows);
  return { sample, judged, yardsticks: { ...yardsticks, own: levelOf(judged) } };
}

/** Column sums run over all rows, so they say nothing about a part of them. */
function narrowed(sample: Sample, judged: Int32Array): Sample {
  return judged.length === sample.judged.length ? sample : { ...sample, judged, columns: undefined };
}
