import type { BlockWaiver, Waiver } from "../../harness/config/gate.ts";
import { type BlockCase, type JudgedBlock, judgeBlock } from "../judge/block.ts";
import { examine, type TensorCase } from "../judge/examine.ts";
import type { Overrides } from "../judge/limits.ts";
import { levelOf, type Sample } from "../judge/sample.ts";
import { largest, pick } from "../measure/statistics.ts";
import type { Finding, Part, Status, TensorResult } from "../result.ts";
import { type Claim, claim, needless, refusal } from "./outcome.ts";
import { coversBlock, coversRow, isForBlocks, rowsOf } from "./place.ts";

export interface WaiverOptions extends Overrides {
  waivers?: Waiver[];
}

type Applied = Record<Part, BlockWaiver[]>;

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
  const claims: Claim[] = [];
  const applied: Applied = { input: [], output: [] };
  for (const part of ["input", "output"] as const) {
    const failure = first.findings.find(({ verdict, block }) => verdict === "fail" && block?.part === part);
    if (!failure) continue;
    const made = new Map<BlockWaiver, Claim>();
    for (const waiver of waivers.filter((waiver) => waiver.part === part)) {
      const own = await tryWaiver(waiver, failure, block, options);
      if (own) made.set(waiver, own);
    }
    const valid = [...made.keys()].filter((waiver) => made.get(waiver)!.state === "applied");
    applied[part] = await thoseNeeded(valid, async (some) => {
      const { findings } = await judgeBlock(withoutRows(block, { [part]: some }), options);
      return !findings.some(({ verdict, place }) => verdict === "fail" && place === failure.place);
    });
    const why = applied[part].length > 0 ? "other waivers cover the failure" : "rows outside the waiver fail too";
    for (const waiver of valid) if (!applied[part].includes(waiver)) made.set(waiver, needless(waiver, why));
    claims.push(...made.values());
  }
  const explained = (findings: Finding[]) =>
    findings.map((finding) => {
      const part = finding.verdict === "fail" && finding.block?.part;
      if (!part) return finding;
      const own = claims.filter(({ waiver }) => isForBlocks(waiver) && waiver.part === part);
      const why =
        applied[part].length > 0
          ? "this is besides what is waived there"
          : (own.find(({ state }) => state !== "unused") ?? own[0])?.why;
      return why ? { ...finding, message: `${finding.message}; ${why}` } : finding;
    });
  if (claims.every(({ state }) => state !== "applied"))
    return { ...first, findings: explained(first.findings), claims };

  const { result, findings } = await judgeBlock(withoutRows(block, applied), options);
  const marked = (status: Status) => (status === "pass" ? "waived" : status);
  // The figures stay those of all rows.
  const shown = (part: Part, whole?: TensorResult, rest?: TensorResult) =>
    whole && rest && applied[part].length > 0 ? { ...whole, status: marked(rest.status) } : rest;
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

/** The waivers that it takes to clear a failure: none, if all of them together do not. */
async function thoseNeeded(
  waivers: BlockWaiver[],
  clears: (some: BlockWaiver[]) => Promise<boolean>,
): Promise<BlockWaiver[]> {
  if (waivers.length === 0 || !(await clears(waivers))) return [];
  let needed = waivers;
  for (const waiver of waivers.toReversed()) {
    const rest = needed.filter((other) => other !== waiver);
    if (rest.length > 0 && (await clears(rest))) needed = rest;
  }
  return needed;
}

/** Nothing, where the waiver's own rows are healthy. */
async function tryWaiver(
  waiver: BlockWaiver,
  failure: Finding,
  block: BlockCase,
  overrides: Overrides,
): Promise<Claim | undefined> {
  const tensor = waiver.part === "input" ? block.arrival : block.output;
  if (!tensor) return refusal(waiver, "an input that is not pinned");
  const fault = Object.entries(unwaivable).find(([pattern]) => failure.patterns.some((own) => own === pattern));
  if (fault) return refusal(waiver, fault[1]);
  const { sample } = tensor;
  const rows = sample.judged.filter((row) => coversRow(waiver, sample, row));
  const { problem } = await examine({ ...tensor, judged: narrowed(sample, rows) }, overrides);
  // What only the copies show has no rows of its own, so it takes a waiver of the whole block.
  const coversCopies = block.copies?.problem?.message === failure.message && rows.length === sample.judged.length;
  if (problem?.verdict !== "fail" && !coversCopies) return undefined;
  const finding = { ...failure, place: failure.place + rowsOf(waiver) };
  return claim(waiver, largest(pick(sample.error, rows)), [finding]);
}

function withoutRows(block: BlockCase, { input = [], output = [] }: Partial<Applied>): BlockCase {
  return {
    ...block,
    // The copies hold waived rows too.
    copies: output.length > 0 ? block.copies && { ...block.copies, problem: undefined } : block.copies,
    arrival: block.arrival && without(block.arrival, input),
    output: without(block.output, output),
  };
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
