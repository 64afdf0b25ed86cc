// The engines that run the model as a deployment does: compiled, with graphs.
import { blockName } from "../goldens/run/block-id.ts";
import { BlockRows } from "./block-rows.ts";
import { describeModel } from "./engine/describe.ts";
import { type Exchange, mapResult } from "./engine/exchange.ts";
import { loadModel } from "./engine/load.ts";
import type { EngineStart } from "./engine/probe.ts";
import { type EngineTarget, remoteWorkers } from "./engine/settings.ts";
import { sendBanks } from "./passes/pinned.ts";
import { type Forced, tokenPass } from "./passes/tokens.ts";
import { tapLayout } from "./plan/layout.ts";
import type { Recording } from "./recording.ts";
import { passCount, type ReplayPlan, replayExchanges, replayPasses } from "./replay.ts";
import type { CaptureSettings } from "./request.ts";
import { inGroups } from "./suites/cases.ts";

/** What a replay runs in production mode: the token pass, and the blocks. */
type ProductionParts = ReturnType<typeof productionParts>;

/** The first engine is always eager, so asking for anything else adds production mode. */
export function needsProduction({ backend, engine }: EngineTarget, asked: boolean | undefined): boolean {
  return backend === "vllm" && (asked ?? engine.enforce_eager === false);
}

/** A replay answers all that its golden holds, unless it is told not to. A few layers are compiled only on request. */
export function productionParts(recording: Recording, plan: ReplayPlan, { production }: CaptureSettings) {
  const { golden, layers, wanted } = plan;
  const needed = needsProduction(recording.target, production ?? (layers ? false : golden.production && true));
  const hasBlocks = needed && wanted.some(({ banks }) => banks);
  const compiled = hasBlocks && !remoteWorkers(recording.target.engine);
  if (hasBlocks && !compiled)
    recording.note("workers under Ray or on other nodes cannot be tapped before they compile the model");
  return { production: needed && !layers, compiled };
}

/** The engines that a replay starts, one after another. */
export function engineStarts(recording: Recording, plan: ReplayPlan, parts: ProductionParts): EngineStart[] {
  const { target } = recording;
  // vLLM's cache of compiled models would give this engine one without taps, and could give a server one with them.
  const uncached = compiling(target, { VLLM_DISABLE_COMPILE_CACHE: "1" });
  return [
    { target, exchanges: replayExchanges(recording, plan) },
    parts.production && productionStart(recording, plan.forced),
    parts.compiled && { target: uncached, exchanges: compiledPasses(recording, plan) },
  ].filter((start) => start !== false);
}

export function productionStart(recording: Recording, forced: Forced): EngineStart {
  return { target: compiling(recording.target), exchanges: productionPass(recording, forced) };
}

function compiling(target: EngineTarget, env = {}): EngineTarget {
  return { ...target, env: { ...target.env, TORCH_COMPILE_DISABLE: "0", ...env } };
}

/** The token pass with all cases batched. Its engine has no taps, which can split fused kernels. */
function* productionPass(recording: Recording, forced: Forced): Generator<Exchange<unknown>> {
  const { target, cases } = recording;
  const engine = recording.engineArguments("production");
  const load = loadModel(target, engine, false);
  recording.running = cases;
  yield describeModel(target.model, engine);
  yield { ...load, status: `${load.status} in production mode` };
  const status = "running all cases in production mode";
  yield tokenPass(recording, "production", { kind: "tokens", status, cases: inGroups(cases).flat(), forced });
}

/** The pinned pass and the copies again, in an engine that compiles the model with its taps. */
async function* compiledPasses(recording: Recording, plan: ReplayPlan): AsyncGenerator<Exchange<unknown>> {
  const { target } = recording;
  const { taps, window } = plan;
  const into = new BlockRows(recording.writer, true);
  recording.compiled = into;
  const engine = recording.engineArguments("production");
  const early = { vllm_compiled: { names: taps, layout: await tapLayout(plan) } };
  const load = mapResult(loadModel(target, engine, taps, { early, window }), ({ blocks }) => {
    for (const block of blocks) into.blocks.set(blockName(block), block);
  });
  recording.running = recording.cases;
  yield describeModel(target.model, engine);
  yield { ...load, status: `${load.status} and compiling it with taps`, passes: passCount(plan, into) };
  yield* sendBanks(plan.pins, window);
  for (const pass of replayPasses(recording, plan, into)) yield { ...pass, status: `${pass.status}, compiled` };
  for (const block of plan.dumped) await into.addInputs(block, plan.golden);
}
