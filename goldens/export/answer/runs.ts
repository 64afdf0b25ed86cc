import { blockName, sameBlock } from "../../run/block-id.ts";
import type { Block, BlockId, Role, Run } from "../../run/run.ts";
import type { Manifest } from "../../stored/manifest.ts";
import { type Export, type Part, rowsSuffix, tensorName } from "../export.ts";
import { exportAsRun } from "../run.ts";
import { type AnsweredPart, answeredRows, ownChoices } from "./block.ts";
import { haveSameValues } from "./same.ts";

/** An export and a kernel's answers to it, as a golden and its replay. */
export function answeredRuns(exported: Export, answers: AnsweredPart[], locations: [string, string]): [Run, Run] {
  const parts = exported.parts.map((part) => narrowTo(part, answers.find((own) => own.part === part)?.answer.expected));
  const golden = exportAsRun(locations[0], { ...exported, parts });
  const notes: string[] = [];
  const note = (text: string) => notes.includes(text) || notes.push(text);

  async function readBlock(id: BlockId): Promise<Block> {
    const expected = await golden.readBlock(id);
    const own = answers.filter(({ part }) => sameBlock(part, id));
    const rows: Block["rows"] = { input: expected.rows.input };
    for (const answered of own)
      for (const [role, found] of Object.entries(await answeredRows(answered, locations[1])))
        rows[role as Role] = [...(rows[role as Role] ?? []), ...found];
    const { bank, bankRows, experts } = expected.facts ?? {};
    const block: Block = { ...id, rows, facts: { ...id, bank, bankRows, experts } };

    const judged = own[0]!.answer.expected;
    if (judged !== "output") note(`"${judged}" of ${blockName(id)} was judged in place of the block's output`);
    if (own[0]!.given.has("input") && (await haveSameValues(own[0]!.answer.tensor, own[0]!.part.tensors.get(judged))))
      note(`"${judged}" of ${blockName(id)} equals the export's own, bit for bit. Check that the kernel wrote it.`);
    if (expected.rows.selection && !rows.selection)
      note('the kernel was taken to read the golden\'s top-k. If it selects its own, save them as "topk_indices".');
    if (expected.rows.outputSketch && !rows.outputSketch)
      note("only the rows in output_rows were judged. Save a row for every input to have the others judged too.");
    const stale = expected.rows.routingMargin && (await Promise.all(own.map(hasGoldenRouting))).every(Boolean);
    if (!expected.rows.expertIds || (rows.expertIds && !stale)) return block;
    note('the kernel was taken to route as the golden did. To have its routing judged, save it as "topk_ids".');
    const { expertIds } = expected.rows;
    return { ...block, rows: { ...rows, expertIds }, facts: { ...block.facts!, routing: "assumed" } };
  }

  const blocks = golden.blocks.filter((id) => answers.some(({ part }) => sameBlock(part, id)));
  const manifest = exported.manifest && kernelManifest(exported.manifest, answers);
  return [golden, { ...golden, location: locations[1], kind: "kernel output", blocks, readBlock, notes, manifest }];
}

/** A copy of the export still holds the golden's ids, whatever the kernel picked. */
async function hasGoldenRouting(answered: AnsweredPart): Promise<boolean> {
  const ids = ownChoices(answered, "expertIds");
  const isCopy = answered.given.has(tensorName("routingMargin"));
  return isCopy && ids !== undefined && haveSameValues(ids, answered.part.tensors.get(tensorName("expertIds")));
}

/** Where only the attention kernel ran, its expected result stands for the block's. */
function narrowTo(part: Part, expected = "output"): Part {
  if (expected === "output") return part;
  const { tensors } = part;
  return {
    ...part,
    tensors: new Map([
      ...[...tensors].filter(([name]) => ["input", "positions", "cu_seqlens"].includes(name)),
      ["output", tensors.get(expected)!],
      [`output${rowsSuffix}`, tensors.get(expected + rowsSuffix) ?? tensors.get(`output${rowsSuffix}`)!],
    ]),
  };
}

/** The kernel is taken to compute in the golden's formats, or in its output's if that is a coarser 16-bit one. */
function kernelManifest(golden: Manifest, answers: AnsweredPart[]): Manifest {
  const { precision, cases, ...rest } = golden;
  const dtypes = answers.map(({ answer }) => answer.tensor.dtype);
  const half = dtypes.includes("F16") && precision?.activations === "float32" ? "float16" : undefined;
  return {
    ...rest,
    kind: "replay",
    provenance: {},
    precision: precision && {
      ...precision,
      activations: dtypes.includes("BF16") ? "bfloat16" : (half ?? precision.activations),
    },
    cases: cases.map(({ schedule: _, ...facts }) => facts),
    partial: undefined,
  };
}
