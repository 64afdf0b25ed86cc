import { count, numbered, percent, ranges } from "../../harness/format.ts";
import { median } from "../measure/statistics.ts";
import { type Differences, type Span, spanError, type VectorPair } from "./differences.ts";
import { distance, hopeless, length, type Values } from "./distance.ts";
import type { JudgedKernel } from "./kernel.ts";
import { type Place, type Sides, stepOf } from "./side.ts";

export function headWords(heads: number[], total: number): string {
  return heads.length === total ? "all heads" : numbered("head", heads);
}

export function rowWords(rows: Place[], { cases }: Sides): string {
  return `${count(rows.length, "checked row")}, such as case "${cases[rows[0]!.case]!.name}" at position ${rows[0]!.position}`;
}

/** Such as "12% from float64 attention of its own inputs in head 3, only in decode rows". */
export function kernelWords({ result, rows, wrongRows, wrongError }: JudgedKernel, sides: Sides): string {
  const kinds: [string, (row: (typeof rows)[number]) => boolean][] = [
    ["rows whose selection has empty slots (-1)", ({ padded }) => padded],
    ["decode rows", (row) => stepOf(sides, row) >= 0],
    ["prefill rows", (row) => stepOf(sides, row) < 0],
  ];
  const [only] = kinds
    .filter(([, test]) => wrongRows.length > 1 && wrongRows.every(test) && !rows.every(test))
    .sort(([, a], [, b]) => rows.filter(a).length - rows.filter(b).length);
  const heads = headWords(result.wrongHeads, result.byHead.length);
  const size =
    wrongError === hopeless ? "not finite" : `${percent(wrongError)} from float64 attention of its own inputs`;
  return `${size} in ${heads}${only ? `, only in ${only[0]}` : ""}`;
}

/** Which columns differ, by how much, and what the difference looks like. */
export function columnWords({ spans, wrongSpans, wrong, wrongError, limit }: Differences): string {
  const off = wrongError === hopeless ? "not finite" : `${percent(wrongError)} off`;
  const latent = spans.filter(({ name }) => !name.includes("rope"));
  if (wrongSpans.length === spans.length) return off;
  const allLatent = latent.length > 1 && latent.every((span) => wrongSpans.includes(span));
  const where = allLatent ? "the latent part" : wrongSpans.map(({ name }) => name).join(" and ");
  const [span] = wrongSpans as [Span];
  const sample = wrong.filter((pair) => spanError(pair, span) > limit).slice(0, 256);
  const part = (values: Values) => values.subarray(span.from, span.to);
  const gains = sample.map(({ golden, candidate }) => length(part(candidate)) / length(part(golden)));
  const unscaled = sample.map(({ candidate }, at) => part(candidate).map((value) => value / gains[at]!));
  const turned = median(sample.map(({ golden }, at) => distance(part(golden), unscaled[at]!)));
  if (turned < limit && gains.every(Number.isFinite)) return `${off} in ${where}, right but for a factor`;
  const keepsLength = !latent.includes(span) && median(gains.map((gain) => Math.abs(gain - 1))) < limit;
  return `${off} in ${where}${keepsLength ? ", with its length kept, as under a wrong pairing or angle" : ""}`;
}

/** Which cached positions differ, and whose rows they hold. Empty where nearly all differ, and none is another's. */
export function positionWords({ pairs, wrong, spans, limit }: Differences, pageSize: number, { cases }: Sides): string {
  const first = wrong[0]!;
  const inCase = (pair: VectorPair) => pair.case === first.case;
  const source = pairs.find(
    (pair) => inCase(pair) && spans.every((span) => spanError({ ...pair, candidate: first.candidate }, span) <= limit),
  );
  const shift = source && source.position - first.position;
  const whole = shift && pageSize > 1 && shift % pageSize === 0;
  const distant = whole && `, ${count(Math.abs(shift) / pageSize, "page")} ${shift > 0 ? "later" : "earlier"}`;
  const moved = source
    ? `; position ${first.position} holds the row of position ${source.position}${distant || ""}`
    : "";
  if (wrong.length > 0.9 * pairs.length) return moved;
  const positions = wrong.filter(inCase).map(({ position }) => position);
  const pages = new Set(positions.map((position) => Math.floor(position / pageSize)));
  const named = pageSize > 1 ? ` (${pages.size > 1 ? "pages" : "page"} ${brief(pages)})` : "";
  const others = new Set(wrong.map((pair) => pair.case)).size - 1;
  const more = others > 0 ? ` and in ${count(others, "other case")}` : "";
  return `, at positions ${brief(positions)}${named} of case "${cases[first.case]!.name}"${more}${moved}`;
}

function brief(values: Iterable<number>): string {
  const stretches = ranges(values).split(", ");
  return stretches.slice(0, 4).join(", ") + (stretches.length > 4 ? ", …" : "");
}
