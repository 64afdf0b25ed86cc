import { shareCallLayout } from "../goldens/dumps/share.ts";
import type { Run } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import { verifyLayers } from "../goldens/stored/verify.ts";
import { GoldensError } from "../harness/errors.ts";
import { provenanceChanges } from "../harness/provenance.ts";
import { compareBlocks } from "./compare-blocks.ts";
import { compareGenerations } from "./compare-generations.ts";
import { compareTensors } from "./compare-tensors.ts";
import { conclude } from "./conclude.ts";
import { coverageOf } from "./coverage.ts";
import { isSound, unsoundControls } from "./judge/controls.ts";
import { measureNoise } from "./noise.ts";
import type { Comparison, RunSummary } from "./result.ts";
import { shortfalls } from "./shortfalls.ts";
import type { WaiverOptions } from "./waivers/blocks.ts";
import { waiverResults } from "./waivers/outcome.ts";
import { waiveTokens } from "./waivers/tokens.ts";

export interface CompareRunsOptions extends WaiverOptions {
  golden: Run;
  candidate: Run;
  /** Judges only the blocks of these layers, and no tokens. */
  layers?: number[];
  /** Healthy replays of the golden, besides those whose figures it holds. */
  controls?: Run[];
  /** Why the candidate is not the run that was meant, and so cannot pass. */
  outdated?: string;
}

export async function compareRuns(asked: CompareRunsOptions): Promise<Comparison> {
  const [golden, candidate] = shareCallLayout(asked.golden, asked.candidate);
  const waivers = asked.exact ? [] : (asked.waivers ?? []);
  const options = { ...asked, golden, candidate, waivers };
  const { layers, controls = [] } = options;
  if (!candidate.manifest?.partial) selectLayers(candidate, layers);
  const stored = golden.manifest?.controls ?? [];
  const given = await Promise.all(
    controls.map((control) =>
      measureNoise(`the control ${control.location}`, ...shareCallLayout(golden, control), layers),
    ),
  );
  const noise = [...stored, ...given].filter(isSound);

  const blocks = await compareBlocks({ ...options, noise });
  const loose = golden.tensors && candidate.tensors ? await compareTensors(golden, candidate, options) : undefined;
  const unwaived = layers
    ? {}
    : compareTokenPasses(
        options,
        noise.flatMap(({ tokens }) => tokens ?? []),
      );
  const { passes, claims } = waiveTokens(unwaived, waivers);
  if (blocks.digests.length === 0 && !loose && !passes.tokens && !candidate.manifest?.partial)
    throw new GoldensError(
      `${golden.location} (${golden.kind}) and ${candidate.location} (${candidate.kind}) hold nothing that can be compared`,
    );
  // A damaged file must not be taken for a faulty kernel.
  const blamed = blocks.findings.flatMap(({ verdict, block }) => (verdict === "fail" && block ? [block.layer] : []));
  if (blamed.length > 0 || passes.tokens?.verdict === "fail")
    await Promise.all([golden, candidate].map((run) => verifyLayers(run, blamed)));

  const compared = { ...blocks, ...passes, golden, candidate, layers };
  const found = [...shortfalls(compared, options.outdated), ...blocks.findings, ...(loose?.findings ?? [])];
  const findings = [
    ...found.filter(({ verdict }) => verdict === "fail"),
    ...found.filter(({ verdict }) => verdict !== "fail"),
  ];
  const evidence = {
    findings,
    waivers: waiverResults(waivers, [...blocks.claims, ...claims], layers),
    blocks: blocks.blocks,
    tensors: loose?.tensors,
    ...passes,
  };
  const unpinned =
    golden.manifest && candidate.manifest && blocks.blocks.some(({ pinned, output }) => output && !pinned);
  const unreplayed = unpinned
    ? ["the candidate is not a replay of this golden, so only rows that ran freely are compared"]
    : [];
  const [ours, theirs] = [summarize(golden), summarize(candidate)];
  return {
    ...conclude(evidence, golden, candidate),
    ...evidence,
    cases: blocks.cases,
    coverage: coverageOf(compared),
    notes: [
      ...new Set([...unreplayed, ...unsoundControls(given), ...blocks.notes, ...golden.notes, ...candidate.notes]),
    ],
    golden: ours,
    candidate: theirs,
    provenance: golden.manifest && candidate.manifest ? provenanceChanges(ours.provenance, theirs.provenance) : [],
  };
}

function compareTokenPasses(
  options: CompareRunsOptions,
  controls: NonNullable<Comparison["tokens"]>["noise"][],
): Pick<Comparison, "tokens" | "production"> {
  const { golden, candidate } = options;
  // The golden's own production pass shows what compiling and batching do to a healthy model.
  const compiled = compareGenerations({ golden, candidate: golden }, golden.production)?.noise;
  return {
    tokens: compareGenerations(options, candidate.generations, controls),
    production: compareGenerations(options, candidate.production, compiled ? [...controls, compiled] : controls),
  };
}

function summarize({ location, kind, manifest }: Run): RunSummary {
  return { location, kind, provenance: manifest?.provenance ?? {} };
}
