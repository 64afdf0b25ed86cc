import { GoldensError } from "../../../harness/errors.ts";
import { count, someOf } from "../../../harness/format.ts";
import { groupBy } from "../../../harness/group.ts";
import { unusedName } from "../../formats/value.ts";
import type { Flaw, Site } from "../../run/run.ts";
import type { Tensor } from "../../tensor/tensor.ts";
import { type DumpedBlock, type Opened, type Reading, renamed } from "../dump.ts";
import type { Listing } from "../listing.ts";
import { addresses, afterAttention } from "../roles/names.ts";
import { runFromDump } from "../run.ts";
import { mergeRanks } from "./ranks.ts";
import { type Dumped, findDumped } from "./records.ts";

/** The modules that are a block's two ends, the surest first, under the names that give them their roles. */
const ends: [RegExp, string][] = [
  [/^(self_attn|mlp)\.output(\.0)?$/, "output"],
  [/^(self_attn\.o_proj|mlp\.down_proj)(\.output)?(\.0)?$/, "hidden_out"],
  [/^(self_attn\.inputs\.(hidden_states|1)|mlp\.inputs\.(hidden_states|0))$/, "input"],
  [/^(input|post_attention)_layernorm(\.output)?(\.0)?$/, "hidden_in"],
  [/^mlp\.topk(\.output)?\.0$/, "topk_weights"],
  [/^mlp\.topk(\.output)?\.1$/, "topk_ids"],
  [/^mlp\.gate(\.output)?(\.0)?$/, "router_logits"],
  [/^output$/, "layer/output"],
];

/** Any other dotted name keeps its whole path, so that `q_proj.output` is not taken for the block's output. */
function blockKey(name: string, taken: Map<string, Tensor>): string {
  return unusedName(taken, ends.find(([pattern]) => pattern.test(name))?.[1] ?? name.replaceAll(".", "/"));
}

const batchFacts = /^(positions|input_ids|seq_lens|rids)$/;

/** One step's tensors by name, each put together from its ranks. A name that repeats on a rank is numbered. */
async function gather(dumped: Dumped[]): Promise<Map<string, Tensor>> {
  const repeats = new Map<string, number>();
  const parts = dumped.flatMap(({ name, rank, load }) => {
    const repeat = (repeats.get(`${rank} ${name}`) ?? 0) + 1;
    repeats.set(`${rank} ${name}`, repeat);
    const { tensors, dims } = load();
    return [...tensors].map(([suffix, tensor]) => ({ key: name + suffix, repeat, rank, tensor, dims }));
  });
  const whole = new Map<string, Tensor>();
  for (const [label, group] of groupBy(parts, ({ key, repeat }) => (repeat > 1 ? `${key}#${repeat}` : key))) {
    const shards = group.sort((a, b) => a.rank - b.rank).map(({ tensor }) => tensor);
    const merged = await mergeRanks(group[0]!.key, shards, group[0]!.dims);
    if (merged) whole.set(label, merged);
    else
      for (const [index, shard] of shards.entries()) whole.set(`${label} (rank ${index} of ${shards.length})`, shard);
  }
  return whole;
}

function layerBlocks(
  path: string,
  layer: number,
  dumped: Dumped[],
  batches: Map<number, Map<string, Tensor>>,
): DumpedBlock[] {
  const feedForward: Site = dumped.some(({ name }) => /moe|expert|router|mlp\.(gate|topk)\b/.test(name))
    ? "moe"
    : "mlp";
  return [...groupBy(dumped, ({ name }) => (afterAttention.test(name) ? feedForward : "attn"))].map(([site, own]) => {
    const steps = groupBy(own, ({ step }) => step);
    const read = async (call: number) => {
      const tensors = new Map<string, Tensor>();
      for (const [name, tensor] of await gather(steps.get(call)!)) tensors.set(blockKey(name, tensors), tensor);
      const positions = batches.get(call)?.get("positions");
      return { path, call, tensors: positions ? tensors.set("positions", positions) : tensors, values: new Map() };
    };
    return { layer, site, calls: [...steps.keys()].sort((a, b) => a - b), read };
  });
}

function oneRun(path: string, folders: { folder: string; dumped: Dumped[] }[]): Dumped[] {
  const ranks = folders.flatMap(({ dumped }) => [...new Set(dumped.map(({ rank }) => rank))]);
  if (new Set(ranks).size < ranks.length)
    throw new GoldensError(
      `${path} holds several runs: ${someOf(folders.map(({ folder }) => folder))}. Name one of them.`,
    );
  return folders.flatMap(({ dumped }) => dumped);
}

/** Ranks that hold the same bytes become one copy, which would hide that a rank's file is gone. */
function lostRank(dumped: Dumped[], layer: number | undefined): Flaw | undefined {
  for (const [name, own] of groupBy(dumped, ({ name }) => name)) {
    const ranksOf = (some: Dumped[]) => new Set(some.map(({ rank }) => rank)).size;
    const ranks = ranksOf(own);
    const [step] = [...groupBy(own, ({ step }) => step)].find(([, some]) => ranksOf(some) < ranks) ?? [];
    const place = layer === undefined ? "" : ` of layer ${layer}`;
    if (step !== undefined) return { layer, message: `one of its ranks lacks "${name}"${place} in step ${step}` };
  }
  return undefined;
}

/** Values that belong to a layer become blocks. The others, such as logits, become tensors named by their pass. */
export async function openSglangDump(listing: Listing, { names, ignores }: Reading): Promise<Opened | undefined> {
  const found = listing.isFolder ? oneRun(listing.path, findDumped(listing)) : [];
  if (found.length === 0) return undefined;
  const layers = groupBy(
    found.map((dumped) => ({ ...dumped, name: renamed(dumped.name, names) })).filter(({ name }) => !ignores(name)),
    ({ layer }) => layer,
  );
  const steps = [...new Set(found.map(({ step }) => step))].sort((a, b) => a - b);
  const outside = groupBy(layers.get(undefined) ?? [], ({ step }) => step);
  const batches = new Map<number, Map<string, Tensor>>();
  const tensors = new Map<string, Tensor>();
  for (const [pass, step] of steps.entries()) {
    batches.set(step, await gather(outside.get(step) ?? []));
    for (const [name, tensor] of batches.get(step)!)
      if (!addresses.test(name) && !batchFacts.test(name)) tensors.set(`pass ${pass}/${name}`, tensor);
  }
  const blocks = [...layers].flatMap(([layer, dumped]) =>
    layer === undefined ? [] : layerBlocks(listing.path, layer, dumped, batches),
  );
  const ranks = new Set(found.map(({ rank }) => rank)).size;
  const notes = ranks > 1 ? [`${count(ranks, "rank")} were put together; shards that fit no known way stay apart`] : [];
  const run = await runFromDump({
    location: listing.path,
    kind: "SGLang dump",
    blocks,
    generations: [],
    namesOnly: true,
    notes,
  });
  const flaws = [...layers].flatMap(([layer, dumped]) => lostRank(dumped, layer) ?? []);
  return { ...run, tensors: tensors.size > 0 ? tensors : undefined, flaws, files: found.map(({ path }) => path) };
}
