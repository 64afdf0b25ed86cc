import { shareCallLayout } from "../goldens/dumps/share.ts";
import { requireCases } from "../goldens/run/require-cases.ts";
import type { Run } from "../goldens/run/run.ts";
import { selectLayers } from "../goldens/run/select-layers.ts";
import type { Noise } from "../goldens/run-folder/manifest.ts";
import type { Declaration } from "../harness/declarations.ts";
import { GoldensError } from "../harness/errors.ts";
import { provenanceChanges } from "../harness/provenance.ts";
import { settle } from "./account/account.ts";
import { coverageOf } from "./account/coverage.ts";
import type { Scope } from "./account/entry.ts";
import { compareBlocks } from "./compare-blocks.ts";
import { compareCompiled, withCompiled } from "./compare-compiled.ts";
import { compareGenerations } from "./compare-generations.ts";
import { compareTensors } from "./compare-tensors.ts";
import { conclude } from "./conclude.ts";
import { isSound, unsoundControls } from "./judge/controls.ts";
import { declaring } from "./judge/declare.ts";
import { drift } from "./judge/policy.ts";
import { reroundedIn } from "./judge/precision.ts";
import { measureNoise } from "./noise.ts";
import type { BlockResult, Comparison, RunSummary } from "./result.ts";
import type { WaiverOptions } from "./waivers/blocks.ts";
import { waiverResults } from "./waivers/outcome.ts";
import { waiveTokens } from "./waivers/tokens.ts";

interface CompareRunsOptions extends WaiverOptions, Scope {
  golden: Run;
  candidate: Run;
  /** Healthy replays of the golden, besides those whose figures it holds. */
  controls?: Run[];
  declare?: Declaration[];
}

export async function compareRuns(asked: CompareRunsOptions): Promise<Comparison> {
  const [golden, candidate] = shareCallLayout(asked.golden, declaring(asked.candidate, asked.declare));
  const waivers = asked.exact ? [] : (asked.waivers ?? []);
  const options = { ...asked, golden, candidate, waivers };
  const { layers, cases, tokensOnly, controls = [] } = options;
  if (!candidate.manifest?.partial) selectLayers(candidate, layers);
  requireCases(golden, cases);
  const stored = golden.manifest?.controls ?? [];
  const given = await Promise.all(
    controls.map((control) =>
      measureNoise(`the control ${control.location}`, ...shareCallLayout(golden, control), { layers, tokensOnly }),
    ),
  );
  const noise = [...stored, ...given].filter(isSound);

  const eager = await compareBlocks({ ...options, noise });
  const compiled = await compareCompiled({ ...options, noise });
  const blocks = withCompiled(eager, compiled);
  const loose = layers || tokensOnly ? undefined : await compareTensors(golden, candidate, options);
  const unwaived =
    layers || options.blocksOnly ? {} : compareTokenPasses({ ...options, candidate: blocks.assumed }, noise);
  const { passes, claims } = waiveTokens(unwaived, waivers);
  if (blocks.digests.length === 0 && !loose && !passes.tokens && !candidate.manifest?.partial)
    throw new GoldensError(
      `${golden.location} (${golden.kind}) and ${candidate.location} (${candidate.kind}) hold ${tokensOnly ? "no tokens" : "nothing"} that can be compared`,
    );

  const { tensors, reordered } = loose ?? {};
  const compared = { ...blocks, ...passes, tensors, reordered, golden, candidate, scope: options, compiled };
  const { account, doubts, blocks: results } = await settle(compared);
  const judged = [...blocks.findings, ...(loose?.findings ?? [])];
  const evidence = {
    findings: [
      ...judged.filter(({ verdict }) => verdict === "fail"),
      ...doubts.filter(({ block }) => !block),
      ...judged.filter(({ verdict }) => verdict !== "fail"),
      ...doubts.filter(({ block }) => block),
    ],
    waivers: waiverResults(waivers, [...blocks.claims, ...claims], layers),
    blocks: results,
    tensors,
    ...passes,
    account,
  };
  const notes = [...staleOutput(golden, results), ...unsoundControls(given), ...blocks.notes];
  const [ours, theirs] = [summarize(golden), summarize(candidate)];
  return {
    ...conclude(evidence, golden, candidate),
    ...evidence,
    requantized: (["4-bit", "8-bit"] as const).find((format) =>
      results.some((block) => block.copies && reroundedIn(golden, candidate, block).includes(format)),
    ),
    cases: blocks.cases,
    coverage: coverageOf({ ...compared, blocks: results }, account),
    notes: [...new Set([...notes, ...golden.notes, ...candidate.notes])],
    golden: ours,
    candidate: theirs,
    provenance: golden.manifest && candidate.manifest ? provenanceChanges(ours.provenance, theirs.provenance) : [],
  };
}

/** Every export is offered under one file name, so an earlier one's output is easily taken. */
function staleOutput(golden: Run, blocks: BlockResult[]): string[] {
  return golden.exported && blocks.some(({ output }) => output && output.error >= drift.unrelated)
    ? ["this output is unrelated to the expected one. Check that it was computed from this export"]
    : [];
}

function compareTokenPasses(options: CompareRunsOptions, noise: Noise[]) {
  const { golden, candidate, production } = options;
  const controls = noise.flatMap(({ tokens }) => tokens ?? []);
  // The golden's own production pass shows what compiling and batching do to a healthy model.
  const compiled = compareGenerations({ golden, candidate: golden }, golden.production)?.noise;
  return {
    tokens: compareGenerations(options, candidate.generations, controls),
    production:
      production === false
        ? undefined
        : compareGenerations(options, candidate.production, compiled ? [...controls, compiled] : controls),
  };
}

function summarize({ location, kind, manifest }: Run): RunSummary {
  return { location, kind, provenance: manifest?.provenance ?? {} };
}
