import { dtypeBytes } from "../../goldens/tensor/dtype.ts";
import { elementCount, skipBytes, type Tensor } from "../../goldens/tensor/tensor.ts";
import { GoldensError } from "../../harness/errors.ts";
import { layout } from "../judge/policy.ts";
import type { TensorPair } from "../kernel/measure-rows.ts";
import { measureErrors } from "./row-errors.ts";

const { narrowestRow } = layout;
/** Each row takes about 100 bytes to judge, which must not dwarf the tensor itself. */
const mostRows = { vector: 2 ** 18, narrow: 2 ** 21 };

/**
 * Measures a tensor by its last axis. Narrow rows are joined, and so are a vector's values. Under a `fixed` limit chance
 * does not matter, so narrow rows stay apart, and under a tolerance a vector is one row.
 */
export async function measureLoose(name: string, pair: TensorPair, fixed?: "exact" | "tolerance") {
  const { golden, candidate } = pair;
  const [ours, theirs] = [golden, candidate].map(({ shape }) => shape.filter((size) => size !== 1));
  if (ours!.join() !== theirs!.join())
    throw new GoldensError(
      `tensor "${name}" has shape [${golden.shape}] in the golden and [${candidate.shape}] in the candidate`,
    );
  const [elements, last] = [elementCount(golden.shape), ours!.at(-1) ?? 1];
  const isVector = last === elements;
  const unit = isVector && fixed !== "tolerance" ? 1 : last;
  const fewest = fixed && !isVector ? 1 : Math.ceil(narrowestRow / unit);
  const joined =
    unit < narrowestRow ? Math.max(fewest, Math.ceil(elements / unit / mostRows[isVector ? "vector" : "narrow"])) : 1;
  const width = Math.min(elements, joined * unit);
  // Where the rows are not the tensor's own, this says which part of it one is.
  const placeOf = (row: number) => {
    const first = Math.min(row * width, elements - width) / unit;
    return `${isVector ? "values" : "rows"} ${first}-${first + width / unit - 1}`;
  };
  const rowsFrom = (first: number, rows: number): TensorPair => {
    const view = ({ dtype, source }: Tensor) => ({
      dtype,
      shape: [rows, width],
      source: skipBytes(source, first * dtypeBytes[dtype]),
    });
    return { golden: view(golden), candidate: view(candidate) };
  };
  const pairs = elements > 0 ? [rowsFrom(0, Math.floor(elements / width))] : [];
  // The last row overlaps the one before it.
  if (elements % width > 0) pairs.push(rowsFrom(elements - width, 1));
  const position = new Int32Array(Math.ceil(elements / width) || 0).map((_, row) => row);
  const aligned = { pairs, case: new Int32Array(position.length), position };
  const errors = await measureErrors(name, aligned, { masks: "any" });
  return { errors, placeOf: joined > 1 && width < elements ? placeOf : undefined };
}
