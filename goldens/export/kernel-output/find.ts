import { GoldensError } from "../../../harness/errors.ts";
import { someOf } from "../../../harness/format.ts";
import { commonNames, isCalled } from "../../dumps/roles/names.ts";
import { asRows } from "../../dumps/roles/rows.ts";
import { blockName } from "../../run/block-id.ts";
import { isFloat } from "../../tensor/dtype.ts";
import { rowWidth, type Tensor } from "../../tensor/tensor.ts";
import type { Part } from "../export.ts";
import { haveSameValues } from "./same.ts";

type Named = [name: string, tensor: Tensor];

/** What a kernel can stand in for: the block, or inside a deep one either form of the attention kernel. */
const results = ["output", "kernel_output", "mha_output"];

export interface Answer {
  /** The name of the tensor in the export that it is held against. */
  expected: string;
  /** With that tensor's rows, or with one for each row of `input`. */
  tensor: Tensor;
}

/** The tensor as rows, if it has as many as the part's tensor `name` or as its input. */
export function withRowsOf(tensor: Tensor, { tensors }: Part, name: string): Tensor | undefined {
  const counts = tensors.has(name) ? [name, "input"].map((like) => tensors.get(like)!.shape[0]!) : [];
  return counts.map((rows) => asRows(tensor, rows)).find(Boolean);
}

/** The tensors that could be a kernel's result: all but the export's own inputs and helpers. */
export function offered(given: Map<string, Tensor>, part: Part): Named[] {
  return [...given].filter(([name]) => results.includes(name) || !part.tensors.has(name));
}

/** The expected tensors whose shape this one has. */
export function readings(tensor: Tensor, part: Part, name: string): Answer[] {
  return (name !== "output" && part.tensors.has(name) ? [name] : results).flatMap((expected) => {
    const rows = isFloat(tensor.dtype) && withRowsOf(tensor, part, expected);
    return rows && rowWidth(rows) === rowWidth(part.tensors.get(expected)!) ? [{ expected, tensor: rows }] : [];
  });
}

/** Picks the kernel's result among a file's tensors, and refuses a file in which it is missing or in doubt. */
export async function findAnswer(given: Map<string, Tensor>, part: Part, location: string): Promise<Answer> {
  const choices = await likeliest(given, part);
  const [name = "", tensor] = choices[0] ?? [];
  const [answer] = tensor && choices.length === 1 ? readings(tensor, part, name) : [];
  if (answer) return answer;
  const expected = results.includes(name) && part.tensors.has(name) ? name : "output";
  const problem = [
    `lacks the output of ${blockName(part)}: it holds ${describeTensors([...given]) || "nothing"}`,
    `holds ${describeTensors(choices)}, which cannot be the output of ${blockName(part)}`,
    `holds several tensors that could be the output: ${describeTensors(choices)}`,
  ][Math.min(2, choices.length)];
  if (choices.length > 1 && choices.every(([own]) => results.includes(own)))
    throw new GoldensError(`${location} ${problem}. Each is judged alone: save and compare one at a time.`);
  throw new GoldensError(`${location} ${problem}. Save floats of shape ${shapesFor(part, expected)} as "${expected}".`);
}

async function likeliest(given: Map<string, Tensor>, part: Part): Promise<Named[]> {
  const all = offered(given, part);
  if (given.size === 1) return all;
  // In an edited copy of the export, an expected tensor that was left as it is must not hide the new one.
  const fresh: Named[] = [];
  for (const own of all) if (!(await haveSameValues(own[1], part.tensors.get(own[0])))) fresh.push(own);
  const byResultName = (among: Named[]) => results.flatMap((result) => among.filter(([name]) => name === result));
  const calledLike = (role: "input" | "output", name: string) => commonNames[role].some((own) => isCalled(name, own));
  const activations = fresh.filter(
    ([name, { dtype, shape }]) => isFloat(dtype) && shape.length > 1 && !calledLike("input", name),
  );
  const fitting = activations.filter(([name, tensor]) => readings(tensor, part, name).length > 0);
  const ranks = [
    byResultName(fresh),
    activations.filter(([name]) => calledLike("output", name)),
    fitting,
    activations.slice(0, 1),
    byResultName(all).slice(0, 1),
  ];
  return ranks.find(({ length }) => length > 0) ?? [];
}

export function shapesFor({ tensors }: Part, name = "output"): string {
  const [rows, ...rest] = tensors.get(name)!.shape;
  return [...new Set([rows, tensors.get("input")!.shape[0]])]
    .map((count) => `[${[count, ...rest].join(", ")}]`)
    .join(" or ");
}

export function describeTensors(tensors: Named[]): string {
  return someOf(tensors.map(([name, { dtype, shape }]) => `"${name}" ${dtype} [${shape.join(", ")}]`));
}
