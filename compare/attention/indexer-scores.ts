import { readValues } from "../../goldens/tensor/values.ts";
import { length, split } from "./distance.ts";
import type { Place, Side, Sides } from "./side.ts";

export type Scores = NonNullable<Awaited<ReturnType<typeof score>>>;
export type ScoredRow = Place & Record<"golden" | "candidate", Scores>;

/** All keys of one long row of GLM-5.2 take 3e7 multiply-adds a side, and these take 8e5 at most. */
const most = { rows: 64, spreadKeys: 64, disputedKeys: 128 };

function spread<Item>(items: Item[], count: number): Item[] {
  if (items.length <= count) return items;
  return Array.from({ length: count }, (_, at) => items[Math.round((at * (items.length - 1)) / (count - 1))]!);
}

/** Whether a side holds all that a row's scores follow from. */
export function canScore(side: Side, place: Place): boolean {
  const query = side.row("indexerQuery", place);
  const keys = side.caches.indexerPages[place.case];
  return Boolean(keys && query && query.shape[1] === side.row("indexerWeights", place)?.shape[1]);
}

/** A wrong pick is one that the sides dispute, so those keys and a spread of the others are enough. */
export async function scoreRows(sides: Sides, places: Place[]): Promise<ScoredRow[]> {
  const rows: ScoredRow[] = [];
  for (const place of spread(places, most.rows)) {
    const [ours, theirs] = [await picksOf(sides.golden, place), await picksOf(sides.candidate, place)];
    const earlier = Array.from({ length: place.position + 1 }, (_, at) => at);
    const disputed = ours && theirs ? earlier.filter((at) => ours.has(at) !== theirs.has(at)) : [];
    const keys = [...new Set([...spread(earlier, most.spreadKeys), ...spread(disputed, most.disputedKeys)])];
    const golden = await score(sides.golden, place, keys, ours);
    const candidate = await score(sides.candidate, place, keys, theirs);
    if (golden && candidate) rows.push({ ...place, golden, candidate });
  }
  return rows;
}

async function picksOf(side: Side, place: Place): Promise<Set<number> | undefined> {
  const slots = await side.selection(place);
  return slots && place.position >= slots.length ? new Set(slots) : undefined;
}

/** One side's scores of the keys at these positions, computed from its own query, weights and cache. */
async function score(side: Side, place: Place, keys: number[], picks?: Set<number>) {
  const stored = side.row("indexerQuery", place)!;
  const weights = await readValues(side.row("indexerWeights", place)!);
  const heads = split(await readValues(stored), weights.length);
  const cached = await side.caches.indexerPages[place.case]!.read(place.position + 1);
  const width = heads[0]!.length;
  if (cached[place.position]?.length !== width) return undefined;
  const lengths = heads.map(length);
  const [values, sizes]: [number[], number[]] = [[], []];
  for (const key of keys.map((at) => cached[at]!)) {
    // A product near zero is as uncertain as that of two unrelated vectors is large.
    const unrelated = length(key) / Math.sqrt(width);
    let [value, squares] = [0, 0];
    for (let head = 0; head < heads.length; head++) {
      const query = heads[head]!;
      let product = 0;
      for (let at = 0; at < width; at++) product += query[at]! * key[at]!;
      value += weights[head]! * Math.max(product, 0);
      squares += (weights[head]! * Math.max(product, lengths[head]! * unrelated)) ** 2;
    }
    values.push(value);
    sizes.push(Math.sqrt(squares));
  }
  return {
    values,
    /** Per key: the size of the heads' terms. Rounding moves a score in proportion to it, even where they cancel. */
    sizes,
    /** Absent where the row picks all before it. */
    picked: picks && keys.map((at) => picks.has(at)),
    /** Whether the query was recorded after its last rounding. */
    final: stored.dtype.startsWith("F8"),
  };
}
