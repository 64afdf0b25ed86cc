import { GoldensError } from "../../../harness/errors.ts";
import { commonNames, isCalled } from "../../dumps/roles/names.ts";
import { blockName } from "../../run/block-id.ts";
import type { Block } from "../../run/run.ts";
import { isFloat } from "../../tensor/dtype.ts";
import { rowWidth, sliceRows, type Tensor } from "../../tensor/tensor.ts";
import { copiesName, type Part, tensorName } from "../export.ts";
import { joinPicks } from "../pick.ts";
import type { PartKeys } from "../rows.ts";
import { digestSelection, sketchRows } from "../sketch.ts";
import { type Answer, withRowsOf } from "./find.ts";
import { haveSameValues } from "./same.ts";

export interface AnsweredPart {
  part: Part;
  keys: PartKeys;
  /** All that the kernel saved. */
  given: Map<string, Tensor>;
  answer: Answer;
}

/** A kernel's rows for one part, as a replay would have recorded them. */
export async function answeredRows(answered: AnsweredPart, location: string): Promise<Block["rows"]> {
  const { part, keys, given, answer } = answered;
  const [input, ownInput] = [part.tensors.get("input")!, given.get("input")];
  if (ownInput?.dtype === input.dtype && !(await haveSameValues(ownInput, input)))
    throw new GoldensError(
      `the "input" in ${location} is not the golden's input of ${blockName(part)}. Run the kernel on an export of this golden, and leave its input unchanged.`,
    );
  const kept = async (tensor: Tensor, name: string) => {
    const rows = await keys.rowsOf(name);
    const whole = tensor.shape[0] === rows.length ? tensor : joinPicks(Array.from(rows, (row) => ({ tensor, row })));
    return keys.key(whole, rows);
  };
  const rows: Block["rows"] = { output: await kept(answer.tensor, answer.expected) };
  if (answer.expected !== "output") return rows;

  const role = part.site === "attn" ? "selection" : "expertIds";
  const choices = ownChoices(answered, role);
  if (choices) rows[role] = await kept(choices, tensorName(role));
  const sketched = part.tensors.get(tensorName("outputSketch"));
  if (!sketched || !part.sketchScale || answer.tensor.shape[0] !== input.shape[0]) return rows;

  const every = await keys.rowsOf("input");
  const sketches = keys.key(await sketchRows(answer.tensor, part.sketchScale, rowWidth(sketched)), every);
  const selection = part.tensors.get(tensorName("selection"));
  const topK = selection ? rowWidth(selection) : Infinity;
  if (choices?.shape[0] === every.length && part.tensors.has(tensorName("choiceDigest"))) {
    const digests = await digestSelection(choices, keys.positions, topK);
    return { ...rows, outputSketch: sketches, choiceDigest: keys.key(digests, every) };
  }
  // Past the top-k, near-ties move a row, and here only a whole row has its selection beside it.
  const outputSketch = sketches.map((own) => {
    const within = own.positions.filter((position) => position < topK);
    return { ...own, positions: within, tensor: sliceRows(own.tensor, 0, within.length) };
  });
  return { ...rows, outputSketch };
}

/** The sketches of the kernel's rows for the copies, where it has those rows. */
export async function answeredCopies({ part, answer: { tensor } }: AnsweredPart): Promise<Tensor | undefined> {
  const [expected, rows] = [part.tensors.get(copiesName), part.tensors.get("input")!.shape[0]!];
  if (!expected || !part.sketchScale || tensor.shape[0] !== rows) return undefined;
  return sketchRows(sliceRows(tensor, rows - expected.shape[0]!, rows), part.sketchScale, rowWidth(expected));
}

/** The experts or tokens that the kernel says it picked. */
export function ownChoices({ part, given }: AnsweredPart, role: "selection" | "expertIds"): Tensor | undefined {
  const found = [...given].find(
    ([name, { dtype }]) => !isFloat(dtype) && commonNames[role].some((pattern) => isCalled(name, pattern)),
  );
  return found && withRowsOf(found[1], part, tensorName(role));
}
