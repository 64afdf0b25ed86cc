import type { Run } from "../../goldens/run/run.ts";
import { describeModel } from "../engine/describe.ts";
import type { Exchange } from "../engine/exchange.ts";
import { loadModel } from "../engine/load.ts";
import type { EngineTarget } from "../engine/settings.ts";
import type { Recording } from "../recording.ts";
import type { CaptureSettings } from "../request.ts";
import { inGroups } from "../suites/cases.ts";
import { type Forced, tokenPass } from "./tokens.ts";

/** The first engine is always eager, so asking for anything else adds production mode. */
export function needsProduction({ backend, engine }: EngineTarget, asked: boolean | undefined): boolean {
  return backend === "vllm" && (asked ?? engine.enforce_eager === false);
}

/** A replay answers all that its golden holds, unless it is told not to. A few layers are compiled only on request. */
export function replayNeedsProduction(
  target: EngineTarget,
  { production, layers }: CaptureSettings,
  golden: Run,
): boolean {
  return needsProduction(target, production ?? (layers ? false : golden.production && true));
}

export function productionTarget(target: EngineTarget): EngineTarget {
  return { ...target, env: { ...target.env, TORCH_COMPILE_DISABLE: "0" } };
}

/** The token pass as a deployment runs it, with all cases batched. Its engine has no taps, which can split fused kernels. */
export function* productionPass(recording: Recording, forced: Forced): Generator<Exchange<unknown>> {
  const { target, cases } = recording;
  const engine = recording.engineArguments("production");
  recording.running = cases;
  yield describeModel(target.model, engine);
  yield { ...loadModel(target, engine, false), status: `loading ${target.model} in production mode` };
  const status = "running all cases in production mode";
  yield tokenPass(recording, "production", { kind: "tokens", status, cases: inGroups(cases).flat(), forced });
}
