import { blockName, idOf, sameBlock } from "../../run/block-id.ts";
import { type Block, type BlockId, choiceRoles, type Flaw, type Role, type Run } from "../../run/run.ts";
import type { Manifest } from "../../run-folder/manifest.ts";
import { isFloat } from "../../tensor/dtype.ts";
import { type Export, rowsSuffix, tensorName } from "../export.ts";
import { exportAsRun } from "../run.ts";
import { type AnsweredPart, answeredCopies, answeredRows, ownChoices } from "./block.ts";
import { offered } from "./find.ts";
import { haveSameValues } from "./same.ts";

interface BlockPair {
  golden: Block;
  kernel: Block;
  notes: (string | false | undefined)[];
  flaw?: Flaw;
}

/** An export and a kernel's answers to it, as a golden and its replay. */
export async function answeredRuns(
  exported: Export,
  answers: AnsweredPart[],
  locations: { golden: string; kernel: string },
): Promise<[Run, Run]> {
  const run = exportAsRun(locations.golden, exported);
  const pairs: BlockPair[] = [];
  for (const id of run.blocks) {
    const own = answers.filter(({ part }) => sameBlock(part, id));
    if (own.length > 0) pairs.push(await pairBlock(await run.readBlock(id), own, exported, locations.kernel));
  }
  const copies = pairs.some(({ kernel }) => kernel.copies) ? run.manifest?.copies : undefined;
  const side = (name: "golden" | "kernel", manifest: Manifest | undefined) => ({
    ...run,
    readBlock: async (id: BlockId) => pairs.find(({ golden }) => sameBlock(golden, id))![name],
    manifest: manifest && { ...manifest, copies, blocks: pairs.flatMap((pair) => pair[name].facts ?? []) },
  });
  return [
    side("golden", run.manifest),
    {
      ...side("kernel", run.manifest && kernelManifest(run.manifest, exported, answers)),
      location: locations.kernel,
      kind: "kernel output",
      blocks: pairs.map(({ golden }) => idOf(golden)),
      notes: pairs.flatMap(({ notes }) => notes).filter((note) => typeof note === "string"),
      flaws: pairs.flatMap(({ flaw }) => flaw ?? []),
      optional: [...choiceRoles, "outputSketch"],
    },
  ];
}

async function pairBlock(
  golden: Block,
  answers: AnsweredPart[],
  { port }: Export,
  location: string,
): Promise<BlockPair> {
  const rows: Block["rows"] = { input: golden.rows.input };
  for (const answered of answers)
    for (const [role, found] of Object.entries(await answeredRows(answered, location)))
      rows[role as Role] = [...(rows[role as Role] ?? []), ...found];
  const [{ answer }] = answers as [AnsweredPart];
  const pair = await (answer.expected === "output"
    ? wholeBlock(golden, rows, answers)
    : attentionKernel(golden, rows, answer.expected));
  const formats = port ? port.blocks.find((own) => sameBlock(own, golden)) : golden.facts;
  pair.kernel.facts &&= {
    ...pair.kernel.facts,
    binaryScales: formats?.binaryScales,
    plainScales: formats?.plainScales,
  };
  if (!(await Promise.all(answers.map(isUntouchedCopy))).includes(true)) return pair;
  const message = `its "${answer.expected}" of ${blockName(golden)} is the export's own, as in a copy that no kernel wrote to. If a kernel did match it bit for bit, save its output in a file alone`;
  return { ...pair, flaw: { layer: golden.layer, message } };
}

/** Whether the answer equals what is expected, and lies beside what only the export holds or another result. */
async function isUntouchedCopy({ given, answer, part }: AnsweredPart): Promise<boolean> {
  const isCopy =
    ["input", "cu_seqlens", `output${rowsSuffix}`].some((name) => given.has(name)) ||
    offered(given, part).some(
      ([name, { dtype }]) => isFloat(dtype) && !part.tensors.has(name) && given.has(answer.expected),
    );
  return isCopy && haveSameValues(answer.tensor, part.tensors.get(answer.expected));
}

async function wholeBlock(block: Block, rows: Block["rows"], answers: AnsweredPart[]): Promise<BlockPair> {
  const { layer, facts } = block;
  const { expertIds, routingMargin, selection, outputSketch } = block.rows;
  const stale = routingMargin && (await Promise.all(answers.map(hasGoldenRouting))).every(Boolean);
  const untold = { routing: expertIds && (!rows.expertIds || stale), selection: selection && !rows.selection };
  const assumed = untold.routing || untold.selection;
  const copies = await answeredCopies(answers[0]!);
  const lacking = `it has no rows for the copies of ${blockName(block)}. Save a row for every input, or export without --copies`;
  return {
    flaw: block.copies && !copies ? { layer, message: lacking } : undefined,
    golden: { ...block, facts: facts && { ...facts, inside: undefined } },
    kernel: {
      ...idOf(block),
      copies,
      rows: assumed ? { ...rows, expertIds, selection } : rows,
      facts: { ...idOf(block), bank: facts?.bank, routing: assumed ? "assumed" : rows.expertIds && "given" },
    },
    notes: [
      untold.routing &&
        'the kernel was taken to route as the golden did. To have its routing judged, save it as "topk_ids".',
      untold.selection &&
        'rows past the top-k were allowed a swapped token. To have the selection judged, save it as "topk_indices".',
      outputSketch &&
        !rows.outputSketch &&
        "only the rows in output_rows were judged. Save a row for every input to have the others judged too.",
    ],
  };
}

/** Where only the attention kernel ran, its result stands for the block's, and all that it read is the golden's. */
function attentionKernel(block: Block, { output }: Block["rows"], expected: string): BlockPair {
  const [role, other] =
    expected === tensorName("kernelOutput")
      ? (["kernelOutput", { mhaQuery: undefined, mhaOutput: undefined }] as const)
      : (["mhaOutput", { query: undefined, kernelOutput: undefined }] as const);
  const read = { ...block.rows, ...other, outputSketch: undefined, choiceDigest: undefined };
  return {
    golden: { ...block, rows: { ...read, output: read[role] } },
    kernel: { ...block, copies: undefined, rows: { ...read, output, [role]: output } },
    notes: [`"${expected}" of ${blockName(block)} was judged in place of the block's output`],
  };
}

/** A copy of the export still holds the golden's ids, whatever the kernel picked. */
async function hasGoldenRouting(answered: AnsweredPart): Promise<boolean> {
  const ids = ownChoices(answered, "expertIds");
  const isCopy = answered.given.has(tensorName("routingMargin"));
  return isCopy && ids !== undefined && haveSameValues(ids, answered.part.tensors.get(tensorName("expertIds")));
}

/** The kernel is taken to compute in the port's or the golden's formats, or in its output's if that is a coarser one. */
function kernelManifest({ cases, ...golden }: Manifest, { port }: Export, answers: AnsweredPart[]): Manifest {
  const { precision } = port ?? golden;
  const dtypes = answers.map(({ answer }) => answer.tensor.dtype);
  const half = dtypes.includes("F16") && precision?.activations === "float32" ? "float16" : undefined;
  const activations = dtypes.includes("BF16") ? "bfloat16" : half;
  return {
    ...golden,
    kind: "replay",
    provenance: {},
    precision: precision && { ...precision, activations: activations ?? precision.activations },
    cases: cases.map(({ schedule: _, ...facts }) => facts),
    partial: undefined,
  };
}
