// Writes what the probe would send for the product's own plan.
import { mkdirSync } from "node:fs";
import { planCopies } from "../../capture/passes/copies.ts";
import { sampleRows } from "../../capture/plan/budget.ts";
import { deepLayers } from "../../capture/plan/deep.ts";
import { planGoldenPins } from "../../capture/plan/golden-pins.ts";
import { type BlockPins, keep } from "../../capture/plan/pins.ts";
import type { PlannedCase } from "../../capture/suites/cases.ts";
import { blockName } from "../../goldens/run/block-id.ts";
import type { Role } from "../../goldens/run/run.ts";
import type { BlockFacts, Manifest } from "../../goldens/run-folder/manifest.ts";
import { RunWriter } from "../../goldens/run-folder/write.ts";
import type { Tensor } from "../../goldens/tensor/tensor.ts";
import { tensorFromArray } from "../../goldens/tensor/values.ts";
import { logSoftmax, normals } from "../../test/support/logits.ts";
import { addInside, insideFacts, valueWeights } from "./inside.ts";
import { bankRouting, blocks, shape, widths } from "./model.ts";
import { makePools, selectionAt } from "./rows.ts";

interface Variant {
  /** The relative error of every block's output. A golden has none. */
  noise?: number;
  /** Only these layers are written. */
  layers?: number[];
  headGain?: number;
  /** As between two GPUs: attention's errors have a long tail, and near-ties change every selection. */
  rough?: boolean;
  /** The relative error of every attention block, where that is not `noise`. */
  attentionNoise?: number;
}

const upTo = (count: number) => Array.from({ length: count }, (_, at) => at);
const where = (levels: Int32Array, least: number) => upTo(levels.length).filter((at) => levels[at]! >= least);
const ints = (rows: number[][]) => tensorFromArray(Int32Array.from(rows.flat()), [rows.length, rows[0]!.length]);

/** Plans once, and returns a function that writes the golden or a replay. */
export function planGlm(cases: PlannedCase[]) {
  const routing = new Map(blocks.map((block) => [blockName(block), bankRouting(block, cases)]));
  const exact = makePools(0);
  const bank = (rows: number) => exact.rows([rows, shape.hidden], rows);
  const banks = new Map(
    blocks.map((block) => [block, { input: bank(routing.get(blockName(block))!.length), output: bank(sampleRows) }]),
  );
  const deep = deepLayers(shape, blocks, undefined);
  const plan = planGoldenPins(shape, cases, banks, { widths, deep: undefined, layers: deep });

  const copies = planCopies(cases);
  const copyRows = copies.count * (copies.tokens.length - 1);

  return async (folder: string, variant: Variant = {}): Promise<Manifest> => {
    const { noise = 0, layers, headGain = 1, rough = false, attentionNoise = noise } = variant;
    mkdirSync(folder, { recursive: true });
    const writer = new RunWriter(folder);
    const [others, arrivals] = [makePools(noise), makePools(Math.min(noise, 0.002))];
    const attention = makePools(attentionNoise, rough ? 0.4 : 0);
    const written = plan.filter(({ layer }) => !layers || layers.includes(layer));
    for (const [seed, pins] of plan.entries())
      for (const planned of written.includes(pins) ? cases : []) {
        const add = (role: Role, positions: number[], tensor: Tensor) =>
          writer.addRows(pins, role, planned.name, Int32Array.from(positions), tensor);
        const { keep: levels, input, inside } = pins.forCase(planned);
        const [all, whole, arrived] = [
          upTo(levels.length),
          where(levels, keep.output),
          where(levels, keep.outputAndArrival),
        ];
        if (pins.site === "head") {
          await add("output", whole, arrivals.rows([whole.length, shape.vocabulary], seed));
          await add("outputSketch", all.slice(-planned.steps), arrivals.sketches(planned.steps, 8, seed));
          continue;
        }
        const experts = routing.get(blockName(pins))!;
        const outputs = pins.site === "attn" ? attention : others;
        const swaps = rough && pins.site === "attn";
        if (noise === 0 && planned === cases.at(-1)) {
          await add("bankInput", upTo(experts.length), pins.banks!.input);
          await add("bankOutput", upTo(sampleRows), pins.banks!.output);
          if (pins.site === "moe") await add("bankExpertIds", upTo(experts.length), ints(experts));
        }
        await add("outputSketch", all, outputs.sketches(all.length, 8, seed));
        await add("arrivalSketch", all, arrivals.sketches(all.length, 4, seed));
        if (pins.site !== "mlp")
          await add(
            "choiceDigest",
            all,
            tensorFromArray(new Int16Array(all.length).fill(Number(swaps), 2 * shape.indexTopk)),
          );
        if (arrived.length > 0) await add("arrival", arrived, arrivals.rows([arrived.length, shape.hidden], seed));
        if (whole.length === 0) continue;
        await add("output", whole, outputs.rows([whole.length, shape.hidden], seed + levels.length));
        if (pins.site === "attn")
          await add("selection", whole, ints(whole.map((at) => selectionAt(at, shape.indexTopk, swaps))));
        if (pins.site === "moe") {
          await add("expertIds", whole, ints(whole.map((at) => experts[input![at]!]!)));
          await add(
            "expertWeights",
            whole,
            tensorFromArray(new Float32Array(whole.length * 8).fill(0.3), [whole.length, 8]),
          );
          await add("routingMargin", whole, tensorFromArray(new Float32Array(whole.length).fill(0.02)));
        }
        if (!inside) continue;
        await addInside(add, where(inside, 1), planned.promptLength, pins.layer === 0, headGain);
        if (planned === cases[0]) await add("valueWeights", [0], valueWeights);
      }
    for (const [seed, pins] of plan.entries())
      if (pins.banks && written.includes(pins))
        await writer.addCopies(pins, (pins.site === "attn" ? attention : others).sketches(copyRows, 32, seed));
    for (const planned of cases) writer.addGeneration("decode", generation(planned, noise));
    const level = { typical: 0.003, worst: 0.005 };
    const shaken = blocks.map(({ layer, site }) => ({ layer, site, output: level, arrival: level }));
    return writer.finish({
      kind: noise === 0 ? "golden" : "replay",
      model: "GLM-5.2's shape",
      engine: {},
      provenance: {},
      precision: { activations: "bfloat16", weights: "8-bit", kvCache: "8-bit" },
      copies,
      cases,
      blocks: written.map((pins) => factsOf(pins, deep)),
      tokenText: {},
      rounding: noise === 0 ? { name: "made up", blocks: shaken } : undefined,
      controls: [],
      notes: [],
    });
  };
}

function factsOf({ layer, site, banks }: BlockPins, deep: number[]): BlockFacts {
  const inside = site === "attn" && deep.includes(layer);
  return {
    layer,
    site,
    ...blocks.find((block) => block.layer === layer && block.site === site),
    ...(banks && { bank: "made up", bankRows: banks.input.shape[0] }),
    ...(inside && { inside: { ...insideFacts, indexerCache: layer === 0 ? "indexer" : undefined } }),
  };
}

function generation({ name, promptIds, steps }: PlannedCase, noise: number) {
  const error = normals(promptIds.length);
  const top = upTo(steps).map((step) => ({
    keys: upTo(50).map((rank) => 50 * step + rank),
    logprobs: logSoftmax(upTo(50).map((rank) => -3 * Math.log(rank + 1) + noise * error())),
  }));
  return {
    name,
    promptIds,
    top,
    tokens: top.map(({ keys }) => keys[0]!),
    logprobs: top.map(({ logprobs }) => logprobs[0]!),
  };
}
