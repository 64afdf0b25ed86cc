import { join } from "node:path";
import * as z from "zod";
import { readSafetensors, writeSafetensors } from "../../goldens/formats/safetensors.ts";
import { blockName, sameBlock } from "../../goldens/run/block-id.ts";
import { blocklessRun } from "../../goldens/run/blockless.ts";
import type { Block } from "../../goldens/run/run.ts";
import { blockFactsSchema, manifestSchema } from "../../goldens/run-folder/manifest.ts";
import { fromSpans, toSpans } from "../../goldens/run-folder/spans.ts";
import { concatRows } from "../../goldens/tensor/concat.ts";
import { tensorFromBytes } from "../../goldens/tensor/tensor.ts";
import type { BlockPins } from "../plan/pins.ts";
import { windowSchema } from "../plan/window.ts";
import type { ReplayPlan } from "../replay.ts";
import { sealedFiles } from "./layout.ts";

const blockId = blockFactsSchema.pick({ layer: true, site: true, nth: true });

/** As much of a replay's plan as it takes to read the replies. The banks and their fills are only in the requests. */
const outlineSchema = z.object({
  layers: z.array(z.int()).optional(),
  cases: z.array(z.string()).optional(),
  window: windowSchema.optional(),
  taps: z.boolean(),
  caseNames: z.array(z.string()),
  planned: z.array(manifestSchema.shape.cases.element.extend({ promptIds: z.array(z.int()) })),
  forced: z.array(z.tuple([z.string(), z.array(z.int())])),
  chunk: manifestSchema.shape.chunk,
  copies: manifestSchema.shape.copies,
  pins: z.array(
    blockId
      .extend({ wanted: z.boolean(), bank: z.object({ id: z.string().optional(), rows: z.int() }).optional() })
      .loose(),
  ),
  dumped: z.array(blockId.extend({ spans: z.array(z.int()) })),
});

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
  compiled: z.boolean().default(false),
  /** Each request's operation, so that replies are never read as those of another request. */
  operations: z.array(z.string()),
  outline: outlineSchema,
});

type Outline = z.output<typeof outlineSchema>;

/** The inputs of another tool's dump are written to `folder`, since the replay must hold them too. */
export async function outlinePlan(plan: ReplayPlan, folder: string): Promise<Outline> {
  const { wanted } = plan;
  const dumped = plan.dumped.filter((block) => block.rows.input && wanted.some((id) => sameBlock(id, block)));
  const inputs = dumped.map(
    (block) => [blockName(block), concatRows(block.rows.input!.map(({ tensor }) => tensor))] as const,
  );
  await writeSafetensors(join(folder, sealedFiles.dumpedInputs), new Map(inputs));
  return {
    ...plan,
    taps: Boolean(plan.taps),
    caseNames: plan.golden.cases.map(({ name }) => name),
    forced: [...plan.forced],
    pins: plan.pins.map((block) => {
      const { banks, forCase: _, ...plain } = block;
      return { ...plain, wanted: wanted.includes(block), bank: banks && { id: banks.id, rows: banks.input.shape[0]! } };
    }),
    dumped: dumped.map(({ layer, site, rows }) => ({ layer, site, spans: [...toSpans(rows.input!)] })),
  };
}

/** A plan whose exchanges read replies as the whole plan's do, although their requests are hollow. */
export async function planFromOutline(outline: Outline, folder: string): Promise<ReplayPlan> {
  const path = join(folder, sealedFiles.dumpedInputs);
  const { tensors } = await readSafetensors(path);
  const pins = outline.pins.map(({ bank, wanted: _, ...plain }): BlockPins => {
    const hollow = tensorFromBytes("U8", [bank?.rows ?? 0, 0], new Uint8Array());
    const banks = bank && { id: bank.id, input: hollow, output: hollow };
    return { ...plain, banks, forCase: () => ({ keep: new Int32Array() }) };
  });
  const cases = outline.caseNames.map((name) => ({ name, promptLength: 0 }));
  return {
    ...outline,
    golden: { ...blocklessRun(folder, "sealed job"), cases },
    taps: outline.taps && {},
    forced: new Map(outline.forced),
    pins,
    wanted: pins.filter((_, at) => outline.pins[at]!.wanted),
    dumped: outline.dumped.map(
      ({ spans, ...id }): Block => ({
        ...id,
        rows: { input: fromSpans(Int32Array.from(spans), tensors.get(blockName(id))!, path) },
      }),
    ),
  };
}
