import { blockName } from "../../goldens/run/block-id.ts";
import { describeModel } from "../engine/describe.ts";
import { type Exchange, mapResult } from "../engine/exchange.ts";
import { loadModel } from "../engine/load.ts";
import type { EngineTarget } from "../engine/settings.ts";
import { tapLayout } from "../plan/layout.ts";
import type { Recording } from "../recording.ts";
import type { ReplayPlan } from "../replay.ts";
import { inGroups } from "../suites/cases.ts";
import { copiesPass } from "./copies.ts";
import { sendBanks } from "./pinned.ts";
import { productionTarget } from "./production.ts";
import { pinnedPassInWindow } from "./window.ts";

/** Whether a replay in production mode can have its blocks tapped too. */
export function canTapCompiled(recording: Recording, { wanted }: ReplayPlan): boolean {
  const { distributed_executor_backend: executor, data_parallel_backend: data, nnodes = 1 } = recording.target.engine;
  if (!wanted.some(({ banks }) => banks)) return false;
  if (executor !== "ray" && data !== "ray" && nnodes === 1) return true;
  recording.note("workers under Ray or on other nodes cannot be tapped before they compile the model");
  return false;
}

/** vLLM's cache of compiled models would give this engine one without taps, and could give a server one with them. */
export function compiledTarget(target: EngineTarget): EngineTarget {
  const production = productionTarget(target);
  return { ...production, env: { ...production.env, VLLM_DISABLE_COMPILE_CACHE: "1" } };
}

/** The pinned pass and the copies again, in a new engine that compiles the model with its taps, and captures graphs. */
export async function* compiledPass(recording: Recording, plan: ReplayPlan): AsyncGenerator<Exchange<unknown>> {
  const { target, cases } = recording;
  const { forced, pins, wanted, copies, taps, window } = plan;
  const into = recording.compiledRows();
  const engine = recording.engineArguments("production");
  const early = { vllm_compiled: { names: taps, layout: tapLayout(plan) } };
  const labelled = (exchange: Exchange<unknown>) => ({ ...exchange, status: `${exchange.status}, compiled` });
  const load = loadModel(target, engine, taps, { early, window });
  recording.running = cases;
  yield describeModel(target.model, engine);
  yield mapResult(
    {
      ...load,
      status: `${load.status} and compiling it with taps`,
      passes: inGroups(cases).length + Number(Boolean(copies)),
    },
    ({ blocks }) => {
      for (const block of blocks) into.blocks.set(blockName(block), block);
    },
  );
  yield* sendBanks(pins, window);
  for (const group of inGroups(cases))
    yield labelled(pinnedPassInWindow(recording, { group, forced, pins, wanted, into }, window));
  if (copies) yield labelled(copiesPass(recording, copies, pins, wanted, into));
  for (const block of plan.dumped) await into.addInputs(block, plan.golden);
}
