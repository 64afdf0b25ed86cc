import * as z from "zod";
import type { Exchange } from "../engine/exchange.ts";
import type { EngineTarget } from "../engine/settings.ts";
import { productionPass, productionTarget } from "../passes/production.ts";
import type { Recording } from "../recording.ts";
import { type ReplayPlan, replayExchanges } from "../replay.ts";
import { outlineSchema } from "./plan.ts";

/** What `plan.json` holds. */
export const sealedPlanSchema = z.object({
  /** The release of goldens that sealed it. */
  version: z.string(),
  target: z.object({
    model: z.string(),
    backend: z.enum(["vllm", "transformers"]),
    engine: z.record(z.string(), z.unknown()),
    env: z.record(z.string(), z.string()).default({}),
    reveal: z.array(z.string()).optional(),
  }),
  production: z.boolean(),
  /** Each request's operation, so that replies are never read as those of another request. */
  operations: z.array(z.string()),
  outline: outlineSchema,
});

export type SealedPlan = z.output<typeof sealedPlanSchema>;

interface EngineStart {
  target: EngineTarget;
  exchanges: AsyncIterable<Exchange<unknown>> | Iterable<Exchange<unknown>>;
}

/** A job's exchanges, for writing their requests and for reading their replies. */
export function engineStarts(recording: Recording, plan: ReplayPlan, production: boolean): EngineStart[] {
  const { target } = recording;
  return [
    { target, exchanges: replayExchanges(recording, plan) },
    ...(production ? [{ target: productionTarget(target), exchanges: productionPass(recording, plan.forced) }] : []),
  ];
}
