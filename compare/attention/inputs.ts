import { readValues } from "../../goldens/tensor/values.ts";
import { formatLimit } from "../judge/policy.ts";
import { cachePairs, differences, queryPairs, type Span, type VectorPair } from "./differences.ts";
import { matchRopeOrder } from "./rope-order.ts";
import type { Place, Side, Sides } from "./side.ts";

export type Inputs = Awaited<ReturnType<typeof compareInputs>>;

/** Scale blocks are named by fp8_ds_mla's, which also makes the stretches of a plain cache. */
const defaultTile = 128;

/** What the kernel reads, held against the other side's. */
export async function compareInputs(sides: Sides, places: Place[]) {
  const { golden, candidate } = sides;
  const { latent } = golden.facts;
  const limit = limitRange(golden, candidate);
  const rope = { name: "the rope part", from: latent, to: golden.width };
  const withRope = (spans: Span[]) => (rope.to > rope.from ? [...spans, rope] : spans);
  const [queries, cached] = matchRopeOrder(
    rope,
    await queryPairs(sides, places),
    await cachePairs(sides, "kvPages", places),
  );
  const tiles = withRope(latentSpans(latent, candidate.caches.kvPages[places[0]!.case]?.tile));
  const indexed = await cachePairs(sides, "indexerPages", places);
  const keyWidth = indexed[0]?.golden.length ?? 0;
  const [keys] = matchRopeOrder({ ...rope, from: 0, to: Math.min(keyWidth, rope.to - rope.from) }, indexed);
  const keyLimit: typeof limit = [limit[0], Math.max(limit[1], formatLimit["8-bit"])];
  const written = async (side: Side) => differences(await writePairs(side, places), tiles, limitRange(side));
  return {
    query: differences(queries!, withRope([{ name: "the latent part", from: 0, to: latent }]), limit),
    cache: differences(cached!, tiles, limit),
    indexerCache: keyWidth > 0 ? differences(keys!, [{ name: "keys", from: 0, to: keyWidth }], keyLimit) : undefined,
    /** Each side's cached rows against the rows that it meant to write, where the engine shows those. */
    writes: { golden: await written(golden), candidate: await written(candidate) },
    brokenSelections: await brokenSelections(candidate, places),
  };
}

function limitRange(...sides: Side[]): [number, number] {
  const coarsest = (kind: "rows" | "kernels") => Math.max(...sides.map(({ formats }) => formatLimit[formats[kind]]));
  return [coarsest("rows"), coarsest("kernels")];
}

function latentSpans(latent: number, scaled: number | undefined): Span[] {
  const tile = scaled ?? defaultTile;
  return Array.from({ length: Math.ceil(latent / tile) }, (_, at) => {
    const [from, to] = [at * tile, Math.min(latent, (at + 1) * tile)];
    return { name: scaled ? `scale block ${at} (values ${from}-${to - 1})` : `values ${from}-${to - 1}`, from, to };
  });
}

async function writePairs(side: Side, places: Place[]): Promise<VectorPair[]> {
  const pairs: VectorPair[] = [];
  for (const { case: index, position } of places) {
    const meant = side.row("kvInput", { case: index, position });
    const held = (await side.caches.kvPages[index]!.read(position + 1))[position];
    if (meant && held) pairs.push({ case: index, position, golden: await readValues(meant), candidate: held });
  }
  return pairs;
}

/** A row must pick as many different positions as it can, and none after its own. */
async function brokenSelections(side: Side, places: Place[]): Promise<Place[]> {
  const broken: Place[] = [];
  for (const place of places) {
    const slots = await side.selection(place);
    const picks = slots?.filter((at) => at >= 0);
    const sound = new Set(picks?.filter((at) => at <= place.position)).size;
    const lacking = Math.min(slots?.length ?? 0, place.position + 1) - sound;
    if (slots && (sound !== picks!.length || lacking >= side.pool)) broken.push(place);
  }
  return broken;
}
