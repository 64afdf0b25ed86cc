import { dtypeBytes } from "../../goldens/tensor/dtype.ts";
import { elementCount, skipBytes, type Tensor } from "../../goldens/tensor/tensor.ts";
import { GoldensError } from "../../harness/errors.ts";
import { nonFiniteFlags, type TensorPair } from "../kernel/measure-rows.ts";
import { measureErrors, type RowErrors } from "./row-errors.ts";

export interface LooseErrors {
  errors: RowErrors;
  /** Where the rows are not the tensor's own: how many consecutive values each is. */
  stretch?: number;
}

/** One wrong value stands out among so few, and chance does not. */
const shortestStretch = 32;
/** Each row takes about 100 bytes to judge, which must not dwarf the tensor itself. */
const [mostStretches, mostNarrowRows] = [2 ** 20, 2 ** 22];

/** Measures a tensor by its last axis. A vector is cut into stretches, unless it is to be taken `whole`. */
export async function measureLoose(name: string, pair: TensorPair, whole: boolean): Promise<LooseErrors> {
  const { golden, candidate } = pair;
  const [ours, theirs] = [golden, candidate].map(({ shape }) => shape.filter((size) => size !== 1));
  if (ours!.join() !== theirs!.join())
    throw new GoldensError(
      `tensor "${name}" has shape [${golden.shape}] in the golden and [${candidate.shape}] in the candidate`,
    );
  const [elements, last] = [elementCount(golden.shape), ours!.at(-1) ?? 1];
  const isCut =
    last === elements
      ? !whole && elements > shortestStretch
      : last < shortestStretch && elements / last > mostNarrowRows;
  const stretch = isCut ? shortestStretch * Math.ceil(elements / shortestStretch / mostStretches) : undefined;
  const width = stretch ?? last;
  const rowsFrom = (first: number, rows: number): TensorPair => {
    const view = ({ dtype, source }: Tensor) => ({
      dtype,
      shape: [rows, width],
      source: skipBytes(source, first * dtypeBytes[dtype]),
    });
    return { golden: view(golden), candidate: view(candidate) };
  };
  const pairs = elements > 0 ? [rowsFrom(0, Math.floor(elements / width))] : [];
  // The last stretch overlaps the one before it.
  if (elements % width > 0) pairs.push(rowsFrom(elements - width, 1));
  const position = new Int32Array(Math.ceil(elements / width) || 0).map((_, row) => row);
  const errors = await measureErrors(name, {
    pairs,
    case: new Int32Array(position.length),
    position,
    goldenRows: position.length,
  });
  // Equal infinities are a mask or an impossible token, and the rest of their row counts.
  const alike = nonFiniteFlags.golden | nonFiniteFlags.candidate;
  if (errors.nonFinite.includes(alike))
    errors.nonFinite = errors.nonFinite.map((flags) => (flags === alike ? 0 : flags));
  return { errors, stretch };
}
