import { unsoundControls } from "../../compare/judge/controls.ts";
import { listBlocks } from "../../compare/list-blocks.ts";
import type { BlockId } from "../../goldens/run/run.ts";
import type { Manifest } from "../../goldens/run-folder/manifest.ts";
import { byteSize, count } from "../../harness/format.ts";
import { paragraphs, table } from "./table.ts";

export interface TensorInfo {
  name: string;
  dtype: string;
  shape: readonly number[];
}

export interface Inspection {
  location: string;
  kind: string;
  cases: { name: string; promptLength: number; steps: number; text?: string }[];
  blocks: BlockId[];
  tensors: TensorInfo[];
  /** How many cases have tokens from production mode. */
  production: number;
  notes: string[];
  manifest?: Manifest;
}

const mostCases = 60;

/** One line on a run of ours. */
export function runLine(location: string, { kind, cases, blocks, files, partial }: Manifest): string {
  const bytes = Object.values(files).reduce((sum, { size }) => sum + size, 0);
  const inLayers = blocks.filter(({ site }) => site !== "head").length;
  return `${partial ? "partial " : ""}${kind} in ${location}: ${count(cases.length, "case")}, ${count(inLayers, "block")}, ${byteSize(bytes)}`;
}

export function renderInspection({
  location,
  kind,
  cases,
  blocks,
  tensors,
  notes,
  manifest,
  production,
}: Inspection): string {
  const { partial, compiled = [], controls = [], doubts = [] } = manifest ?? {};
  const recomputed = manifest?.blocks.filter(({ routing }) => routing === "recomputed") ?? [];
  const inProduction = [production > 0 && `the tokens of ${count(production, "case")}`, listBlocks(compiled)];
  const facts = [
    ["made", manifest?.createdAt],
    ["blocks", listBlocks(blocks)],
    ["routing", recomputed.length > 0 && `recomputed from the gate in ${listBlocks(recomputed)}`],
    ["production", manifest && (inProduction.filter(Boolean).join("; ") || "not run")],
    ["controls", controls.map(({ name }) => name).join("; ")],
    [
      "stopped",
      partial &&
        `in case "${partial.case}"${partial.block ? `, after entering ${partial.block}` : ""}: ${partial.reason}`,
    ],
    ...doubts.map((doubt) => ["wrong", doubt]),
    ...[...unsoundControls(controls), ...notes].map((note) => ["note", note]),
  ].filter((row): row is string[] => Boolean(row[1]));
  const caseRows = cases
    .slice(0, mostCases)
    .map(({ name, promptLength, steps, text }, at) => [
      name,
      promptLength,
      steps,
      manifest?.cases[at]?.schedule?.chunks.length ?? "",
      text === undefined ? "" : JSON.stringify(text.slice(0, 48)),
    ]);
  const sections = [
    [manifest ? runLine(location, manifest) : `${kind} in ${location}`, ...table(facts)],
    caseRows.length > 0
      ? table(caseRows, { header: ["case", "prompt", "steps", "chunks", "text"], numeric: [1, 2, 3] })
      : [],
    cases.length > mostCases ? [`and ${count(cases.length - mostCases, "more case")}`] : [],
    table(tensors.map(({ name, dtype, shape }) => [name, dtype, `[${shape.join(", ")}]`])),
    tensors.length > 0 ? [] : table(Object.entries(manifest?.provenance ?? {})),
  ];
  return paragraphs(sections);
}
