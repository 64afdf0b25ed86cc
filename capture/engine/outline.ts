import * as z from "zod";
import { type ModelModule, moduleSchema } from "../../goldens/run-folder/modules.ts";
import { type Exchange, parseReply } from "./exchange.ts";
import type { Taps } from "./load.ts";

/** A model's modules, from its config alone. Transformers builds them for both engines, since vLLM would need its workers. */
export function outlineModel(model: string, engine: object, names: Taps): Exchange<ModelModule[] | null> {
  return {
    status: "building the model without weights",
    request: { op: "outline", backend: "transformers", model, arguments: engine, names: names || {} },
    onResult: (result) => parseReply(z.array(moduleSchema).nullable(), result),
  };
}
