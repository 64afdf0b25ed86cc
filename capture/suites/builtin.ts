import type { CaseSpec } from "../../harness/config/capture.ts";
import { code, prose } from "./text.ts";

/** The sizes at which an engine changes what it does. */
export interface Edges {
  /** The longest prompt that leaves room for the steps. */
  longest: number;
  chunk: number;
  indexTopk: number | undefined;
}

const smoke = (): CaseSpec[] => [
  { name: "prose", prompt: prose },
  { name: "code", prompt: code },
];

/** Three prefill chunks, and far enough past the indexer's top-k that it must leave most of a chunk out. */
const long = ({ chunk, indexTopk = 0 }: Edges) => Math.max(2 * chunk + 65, 2 * indexTopk + 1);

const standard = (edges: Edges): CaseSpec[] => [
  ...smoke(),
  // Its decode steps cross the edge of a page of 16, 32, 64 or 128.
  { name: "decode-over-page", tokens: 127 },
  { name: "crowded-experts", tokens: 129, crowd: true },
  { name: "long", tokens: long(edges) },
  { name: "prose-again", prompt: prose },
  // Two plain prefills, and beside their decodes three more, which find prefixes of three lengths in the cache.
  { name: "mixed-64", tokens: 64, group: "mixed" },
  { name: "mixed-65", tokens: 65, group: "mixed" },
  { name: "mixed-warm", tokens: 140, warm: true, group: "mixed" },
  { name: "warm-cache", tokens: 300, warm: true, group: "mixed" },
  { name: "mixed-prose", prompt: prose, group: "mixed" },
];

const full = (edges: Edges): CaseSpec[] => [
  ...standard(edges),
  ...[1, 16, 64, 128, 256, edges.chunk, edges.indexTopk ?? 1]
    .flatMap((edge) => [edge - 1, edge, edge + 1])
    .filter((tokens, at, all) => tokens > 0 && tokens <= edges.longest && all.indexOf(tokens) === at)
    .map((tokens) => ({ name: `length-${tokens}`, tokens })),
  ...[64, 65, 128].map((tokens) => ({ name: `crowded-${tokens}`, tokens, crowd: true })),
  { name: "warm-long", tokens: long(edges), warm: true },
  { name: "very-long", tokens: 2 * long(edges) },
  // They end one by one, so batches of 17 to 1 decodes land on both sides of the sizes that graphs are padded to.
  ...Array.from({ length: 17 }, (_, at) => ({
    name: `batch-${at + 1}`,
    tokens: 20 + at,
    steps: 20 + at,
    group: "batch",
  })),
  ...[1, 2, 3].map((repeat) => ({ name: `repeat-${repeat}`, tokens: 200 })),
];

const suites = new Map([
  ["smoke", smoke],
  ["default", standard],
  ["full", full],
]);

export const builtinNames = [...suites.keys()];

/** A suite made for the model's own limits. Lengths that the model cannot hold are cut to what it can. */
export function builtinSuite(name: string, edges: Edges): CaseSpec[] | undefined {
  return suites
    .get(name)?.(edges)
    .map((spec) => (spec.tokens ? { ...spec, tokens: Math.min(spec.tokens, edges.longest) } : spec));
}
