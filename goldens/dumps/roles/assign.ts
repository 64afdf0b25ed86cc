import { GoldensError } from "../../../harness/errors.ts";
import type { Site } from "../../run/run.ts";
import { isFloat } from "../../tensor/dtype.ts";
import { elementCount, rowWidth, type Tensor } from "../../tensor/tensor.ts";
import type { CallFile } from "../dump.ts";
import { type Column, findPositions, isClearlyInput } from "./evidence.ts";
import { commonNames, type DumpRole, isCalled, otherMeanings } from "./names.ts";
import { asRows, countRows } from "./rows.ts";

export type RoleKeys = Partial<Record<DumpRole, string>>;

/** What the keys of one block's files mean. */
export interface Meanings {
  /** Each key's first tensor. */
  samples: Map<string, Tensor>;
  keys: RoleKeys;
  /** The roles that no name gave away. */
  inferred: DumpRole[];
  /** Per file. */
  rowCounts: number[];
  /** The keys that have one entry a row in every call. */
  perRow: Set<string>;
}

const mostRows = 2e6;

const siteRoles: Record<Site, DumpRole[]> = {
  attn: ["positions", "output", "input", "selection"],
  moe: ["positions", "output", "input", "expertIds", "expertWeights", "routerLogits"],
  mlp: ["positions", "output", "input", "expertIds", "expertWeights", "routerLogits"],
  head: [],
};

const isIndex = ({ dtype }: Tensor) => /^[IU](16|32|64)$/.test(dtype);
const fits = (role: DumpRole, tensor: Tensor) =>
  role === "positions" || role === "expertIds" || role === "selection" ? isIndex(tensor) : isFloat(tensor.dtype);

function byName(site: Site, samples: Map<string, Tensor>): RoleKeys {
  const keys: RoleKeys = {};
  const free = new Map(samples);
  for (const role of siteRoles[site])
    for (const pattern of commonNames[role])
      for (const [key, tensor] of free)
        if (!keys[role] && fits(role, tensor) && isCalled(key, pattern) && free.delete(key)) keys[role] = key;
  return keys;
}

/** The input and the output are the two activations of one width, flat before split by head, and wide before narrow. */
async function findEnds(floats: [string, Column][], keys: RoleKeys, columns: Map<string, Column>): Promise<RoleKeys> {
  const widthOf = (column: Column) => rowWidth(column[0]!);
  const named = columns.get(keys.input ?? keys.output ?? "");
  const alike = (column: Column) => floats.filter(([, other]) => widthOf(other) === widthOf(column));
  if (named) return { input: keys.input ?? alike(named)[0]?.[0], output: keys.output ?? alike(named).at(-1)?.[0] };
  const ranked = floats
    .map(([, column]) => column)
    .sort((a, b) => a[0]!.shape.length - b[0]!.shape.length || widthOf(b) - widthOf(a));
  const group = ranked.map(alike).find(({ length }) => length > 1);
  if (!group) {
    const widest = Math.max(...ranked.map(widthOf));
    return { output: floats.findLast(([, column]) => 4 * widthOf(column) >= widest)?.[0] };
  }
  const [first, last] = [group[0]!, group.at(-1)!];
  const [input, output] = (await isClearlyInput(last[1], first[1])) ? [last, first] : [first, last];
  return { input: input[0], output: output[0] };
}

async function byEvidence(site: Site, columns: Map<string, Column>, named: RoleKeys): Promise<RoleKeys> {
  const keys = { ...named };
  const width = (key = "") => (columns.has(key) ? rowWidth(columns.get(key)![0]!) : Number.NaN);
  const free = (role: DumpRole, isWide: (width: number) => boolean) =>
    [...columns].filter(
      ([key, [tensor]]) =>
        !Object.values(keys).includes(key) &&
        fits(role, tensor!) &&
        isWide(width(key)) &&
        !otherMeanings.test(key.toLowerCase()),
    );
  keys.positions ??= await findPositions(free("positions", (width) => width === 1));
  const choice = site === "attn" ? "selection" : "expertIds";
  keys[choice] ??= free(choice, (width) => width > 1)[0]?.[0];
  const chosen = width(keys.expertIds);
  keys.expertWeights ??= free("expertWeights", (width) => width === chosen)[0]?.[0];
  if (!keys.input || !keys.output)
    Object.assign(
      keys,
      await findEnds(
        free("output", (width) => width > 1),
        keys,
        columns,
      ),
    );
  const logits = free("routerLogits", (logits) => logits > chosen && logits !== width(keys.output));
  if (logits.length === 1) keys.routerLogits ??= logits[0]![0];
  return keys;
}

/** Gives keys their roles: by name where the name is a common one, and else by dtype, shape, values and order. */
export async function assignRoles(site: Site, files: CallFile[], { namesOnly = false } = {}): Promise<Meanings> {
  const samples = new Map<string, Tensor>();
  for (const { tensors } of files) for (const [key, tensor] of tensors) if (!samples.has(key)) samples.set(key, tensor);
  const named = byName(site, samples);

  const stated = files.map(({ tensors }) => tensors.get(named.positions ?? ""));
  const counted = stated.includes(undefined) ? countRows(files, [named.input ?? [], named.output ?? []].flat()) : [];
  const rowCounts = stated.map((positions, index) => (positions ? elementCount(positions.shape) : counted[index]!));
  const tooLong = files.find((_, index) => rowCounts[index]! > mostRows);
  if (tooLong) throw new GoldensError(`${tooLong.path} has more than the limit of 2 million rows in one call`);
  const columns = new Map<string, Column>();
  for (const key of samples.keys()) {
    const column = files.flatMap(({ tensors }, index) =>
      tensors.has(key) && rowCounts[index]! > 0 ? [asRows(tensors.get(key)!, rowCounts[index]!)] : [],
    );
    if (column.length > 0 && !column.includes(undefined)) columns.set(key, column as Column);
  }

  const keys = namesOnly ? { ...named } : await byEvidence(site, columns, named);
  // Scripts call both ends `hidden_states`. Alone, it is what there is to judge.
  if (!keys.output && /hidden(_states?)?$/.test(keys.input ?? "")) [keys.input, keys.output] = [undefined, keys.input];
  const inferred = siteRoles[site].filter((role) => keys[role] && keys[role] !== named[role]);
  return { samples, keys, inferred, rowCounts, perRow: new Set(columns.keys()) };
}
