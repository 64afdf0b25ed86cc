import * as z from "zod";
import { parseLayers } from "../layers.ts";
import { fractionSchema } from "./fraction.ts";

const index = z.int().nonnegative();
const several = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((value) => (value === undefined || Array.isArray(value) ? value : [value]), z.array(item).min(1));

const layerRange = z.string().transform(parseLayers).pipe(z.array(index));

const terms = {
  reason: z.string("say why this difference is accepted").trim().min(1),
  expires: z.iso.date("give the last day on which it holds, as in 2027-03-31").describe("Its last day, in UTC"),
};

const rowBound = fractionSchema("give the largest error of any row, below 100%, as in 12% or 0.12");

const blockWaiver = z.strictObject({
  site: z.enum(["attn", "moe", "mlp", "head"]),
  layer: z
    .union([z.literal("all"), several(index), layerRange], "give a layer, a list, a range as in 5-9, or all")
    .optional(),
  part: z.enum(["output", "input"]).default("output"),
  experts: several(index).optional().describe("Only rows routed to one of these"),
  cases: several(z.coerce.string()).optional().describe("Only rows of these cases"),
  phase: z.enum(["prefill", "decode"]).optional(),
  fromPosition: index.optional(),
  bound: rowBound.describe("The largest relative error of any waived row"),
  ...terms,
});

const tokenWaiver = z.strictObject({
  site: z.enum(["logprobs", "production"]),
  bound: z.number("give the largest KL divergence of any step, in nats").positive(),
  ...terms,
});

export const waiverSchema = z.discriminatedUnion(
  "site",
  [
    blockWaiver.refine(({ site, layer }) => (site === "head") === (layer === undefined), {
      path: ["layer"],
      error: "every site but head needs a layer, a list of layers, or all",
    }),
    tokenWaiver,
  ],
  {
    error: ({ code }) =>
      code === "invalid_union" ? "give one of attn, moe, mlp, head, logprobs and production" : undefined,
  },
);

export type BlockWaiver = z.output<typeof blockWaiver>;
export type TokenWaiver = z.output<typeof tokenWaiver>;
export type Waiver = BlockWaiver | TokenWaiver;
