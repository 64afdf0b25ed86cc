import { mkdirSync } from "node:fs";
import { inputFill } from "../../goldens/run/fill.ts";
import { RunWriter } from "../../goldens/run-folder/write.ts";
import { tensorFromArray } from "../../goldens/tensor/values.ts";

/** A seeded source of normal numbers. */
export function normals(...seed: (string | number)[]) {
  let state = [...seed.join("/")].reduce(
    (hash, letter) => Math.imul(hash ^ letter.charCodeAt(0), 16777619),
    2166136261,
  );
  const uniform = () => {
    state = (state + 0x6d2b79f5) | 0;
    const mixed = Math.imul(state ^ (state >>> 15), state | 1);
    const again = mixed ^ (mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61));
    return (((again ^ (again >>> 14)) >>> 0) + 0.5) / 2 ** 32;
  };
  return () => Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
}

/**
 * Writes a pinned run of made-up rows, with no engine. Runs of one shape hold the same rows, apart from `noise` (a
 * relative error, drawn from `seed`) and `edit(values, row)`, which changes a row in place. `row` has `layer`, `site`,
 * `role` ("output" or "arrival"), `name` (the case's), `position`, `decode`, and `experts`, which may be changed too.
 * `copies` adds dithered copies, with the same noise and edits; their rows have `copy` set.
 * `selection(row)` gives the positions that a row of attention reads.
 * `manifest` overrides fields of the manifest, and `facts(block)` those of a block.
 */
export async function writeRun(folder, options = {}) {
  const { layers = 6, hidden = 64, experts = 8, steps = 8, lengths = [40, 150], seed = 0, noise = 0 } = options;
  const { edit = () => {}, facts = () => ({}), manifest = {}, margin = 0.125, copies = false } = options;
  mkdirSync(folder, { recursive: true });
  const writer = new RunWriter(folder);
  const bankRows = Math.max(24, experts);
  const cases = lengths.map((promptLength, at) => ({
    name: `case-${at}`,
    promptIds: Array.from({ length: promptLength }, (_, position) => (position * 7 + promptLength) % 200),
    promptLength,
    steps,
  }));
  const blocks = Array.from({ length: layers }, (_, layer) => [
    { layer, site: "attn", bank: "made-up", bankRows },
    { layer, site: "moe", bank: "made-up", bankRows, experts, routing: "kernel" },
  ]).flat();

  for (const block of blocks)
    for (const planned of cases) {
      const count = planned.promptLength + steps - 1;
      const positions = Int32Array.from({ length: count }, (_, position) => position);
      const fill = inputFill(planned, block.site, count, bankRows);
      const ids = Int32Array.from({ length: 2 * count }, (_, at) => expertOf(fill[at >> 1], at % 2, experts));
      const add = (role, array, width) =>
        writer.addRows(block, role, planned.name, positions, tensorFromArray(array, [count, width]));
      for (const role of ["arrival", "output"]) {
        const values = new Float32Array(count * hidden);
        for (const position of positions) {
          const routed = block.site === "moe" && role === "output";
          const key = [
            block.layer,
            block.site,
            role,
            ...(routed ? [fill[position]] : [planned.promptLength, position]),
          ];
          const [value, error] = [normals(...key), normals(seed, ...key)];
          const row = values.subarray(position * hidden, (position + 1) * hidden);
          const level = role === "output" ? noise : Math.min(noise, 0.002);
          for (let column = 0; column < hidden; column++) row[column] = value() + level * error();
          const own = routed ? ids.subarray(2 * position, 2 * position + 2) : [];
          edit(row, {
            ...block,
            role,
            name: planned.name,
            position,
            decode: position >= planned.promptLength,
            experts: own,
          });
        }
        await add(role, values, hidden);
      }
      if (block.site === "attn" && options.selection) {
        const picks = Array.from(positions, (position) => options.selection({ ...block, position }));
        await add("selection", Int32Array.from(picks.flat()), picks[0].length);
      }
      if (block.site !== "moe") continue;
      await add("expertIds", ids, 2);
      await add("routingMargin", new Float32Array(count).fill(margin), 1);
    }

  for (const block of copies ? blocks : [])
    await writer.addCopies(block, copiesOf(block, { seed, noise, edit, experts, bankRows }));
  for (const planned of cases) writer.addGeneration("decode", generation(planned, normals(seed, planned.name), noise));
  await writer.finish({
    kind: seed === 0 ? "golden" : "replay",
    model: "made-up",
    engine: {},
    provenance: { backend: "vllm" },
    precision: { activations: "bfloat16", weights: "bfloat16", kvCache: "bfloat16" },
    copies: copies ? copyPlan : undefined,
    cases,
    blocks: blocks.map((block) => ({ ...block, ...facts(block) })),
    tokenText: {},
    controls: [],
    notes: [],
    ...manifest,
  });
  return folder;
}

const copyPlan = { count: 8, promptLength: 40, tokens: Array(49).fill(0) };

/** Each row stands for its own sketch. The dither moves it by 12%. */
function copiesOf(block, { seed, noise, edit, experts, bankRows }) {
  const [rows, width] = [copyPlan.tokens.length - 1, 32];
  const sketches = new Float32Array(copyPlan.count * rows * width);
  const [dither, error] = [
    normals("dither", block.layer, block.site),
    normals(seed, "copies", block.layer, block.site),
  ];
  for (let at = 0; at < copyPlan.count * rows; at++) {
    const [copy, position] = [Math.floor(at / rows), at % rows];
    const value = normals("copies", block.layer, block.site, position);
    const values = new Float32Array(width - 1).map(() => value() + 0.12 * dither() + noise * error());
    const own = block.site === "moe" ? [0, 1].map((slot) => expertOf(position % bankRows, slot, experts)) : [];
    const decode = position >= copyPlan.promptLength;
    edit(values, { ...block, role: "output", name: "copies", position, decode, experts: own, copy });
    sketches.set([Math.hypot(...values) / Math.sqrt(width - 1), ...values], at * width);
  }
  return tensorFromArray(sketches, [copyPlan.count * rows, width]);
}

function expertOf(bankRow, slot, experts) {
  return (bankRow + slot * (1 + (Math.floor(bankRow / experts) % (experts - 1)))) % experts;
}

function generation({ name, promptIds, steps }, error, noise) {
  const top = Array.from({ length: steps }, (_, step) => {
    const logits = Array.from({ length: 20 }, (_, rank) => -rank * (0.4 + step / steps) + noise * error());
    const total = Math.log(logits.reduce((sum, logit) => sum + Math.exp(logit), 0));
    return { keys: logits.map((_, rank) => step * 20 + rank), logprobs: logits.map((logit) => logit - total) };
  });
  return {
    name,
    promptIds,
    top,
    tokens: top.map(({ keys }) => keys[0]),
    logprobs: top.map(({ logprobs }) => logprobs[0]),
  };
}

/** An `edit` that multiplies the output rows that `where` accepts. */
export const scaleRows =
  (layer, site, factor, where = () => true, role = "output") =>
  (values, row) => {
    if (row.layer === layer && row.site === site && row.role === role && where(row))
      values.set(values.map((value) => value * factor));
  };
