import { GoldensError } from "../../harness/errors.ts";
import type { Rows } from "../run/run.ts";
import { sliceRows, type Tensor } from "../tensor/tensor.ts";
import { readInts } from "../tensor/values.ts";
import { type Export, type Part, rowsSuffix } from "./export.ts";

export type PartKeys = Awaited<ReturnType<typeof readKeys>>;

/** Learns which case and position each row of a part's tensors is. */
export async function readKeys(part: Part, { cases, manifest }: Export, location: string) {
  const damaged = (name: string) =>
    new GoldensError(
      `"${name}" is missing or changed in ${location}${part.name && ` (${part.name})`}. Export it again.`,
    );
  const ints = (name: string) =>
    part.tensors.has(name) ? readInts(part.tensors.get(name)!) : Promise.reject(damaged(name));
  const [positions, starts] = [await ints("positions"), await ints("cu_seqlens")];
  const rises = (values: Int32Array) => values.every((value, at) => value > (values[at - 1] ?? -1));
  const stretches = part.cases.length + (manifest?.copies?.count ?? 0);
  const fits = starts.length === stretches + 1 && part.cases.every((index) => index < cases.length);
  if (!fits || !rises(starts) || starts.at(-1) !== positions.length) throw damaged("cu_seqlens");
  if (positions.length !== part.tensors.get("input")?.shape[0]) throw damaged("input");
  if (positions.some((position) => position < 0 || position >= 2 ** 24)) throw damaged("positions");
  return {
    positions,
    /** Which rows of `input` one of the part's tensors covers. */
    async rowsOf(name: string) {
      const own = part.tensors.has(name + rowsSuffix) ? name : "output";
      const rows = name === "input" ? positions.map((_, row) => row) : await ints(own + rowsSuffix);
      const inside = rises(rows) && rows.at(-1)! < positions.length;
      if (!inside || rows.length !== part.tensors.get(name)?.shape[0]) throw damaged(name);
      return rows;
    },
    /** Keys a tensor whose rows are these rows of `input`. */
    key(tensor: Tensor, rows: Int32Array): Rows[] {
      let from = 0;
      return part.cases.flatMap((index, at) => {
        const first = from;
        while (rows[from]! < starts[at + 1]!) from++;
        const own = rows.subarray(first, from).map((row) => positions[row]!);
        return own.length > 0 ? [{ case: index, positions: own, tensor: sliceRows(tensor, first, from) }] : [];
      });
    },
  };
}
