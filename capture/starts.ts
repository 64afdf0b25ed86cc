import type { Exchange } from "./engine/exchange.ts";
import type { EngineTarget } from "./engine/settings.ts";
import { canTapCompiled, compiledPass, compiledTarget } from "./passes/compiled.ts";
import { productionPass, productionTarget, replayNeedsProduction } from "./passes/production.ts";
import type { Recording } from "./recording.ts";
import { type ReplayPlan, replayExchanges } from "./replay.ts";
import type { CaptureSettings } from "./request.ts";

interface EngineStart {
  target: EngineTarget;
  exchanges: AsyncIterable<Exchange<unknown>> | Iterable<Exchange<unknown>>;
}

/** What a replay runs in production mode: the token pass, and the blocks. */
export interface ProductionParts {
  production: boolean;
  compiled: boolean;
}

/** A replay's exchanges, for each engine that it starts. */
export function engineStarts(recording: Recording, plan: ReplayPlan, parts: ProductionParts): EngineStart[] {
  const { target } = recording;
  return [
    { target, exchanges: replayExchanges(recording, plan) },
    parts.production && { target: productionTarget(target), exchanges: productionPass(recording, plan.forced) },
    parts.compiled && { target: compiledTarget(target), exchanges: compiledPass(recording, plan) },
  ].filter((start) => start !== false);
}

export function productionParts(recording: Recording, plan: ReplayPlan, settings: CaptureSettings): ProductionParts {
  const wanted = replayNeedsProduction(recording.target, settings, plan.golden);
  return { production: wanted && !plan.layers, compiled: wanted && canTapCompiled(recording, plan) };
}
