import { formatLimit, inside as policy } from "../judge/policy.ts";
import { mean, median } from "../measure/statistics.ts";
import { headDistances, length, split } from "./distance.ts";
import { attend, expand } from "./reference.ts";
import { type Form, keyOf, type Place, type Side } from "./side.ts";

type CheckedRow = Awaited<ReturnType<typeof checkRows>>[number];
export type JudgedKernel = ReturnType<typeof judgeKernel>;

/** Holds rows against float64 attention of the side's own inputs. */
export async function checkRows(side: Side, places: Place[]) {
  const { heads, facts } = side;
  const rows = [];
  for (const place of places) {
    const cached = await side.caches.kvPages[place.case]!.read(place.position + 1);
    const selection = await side.selection(place);
    const keys = selection ? Array.from(selection, (at) => cached[at]).filter((key) => key !== undefined) : cached;
    const attended = keys.length > 0 && attend(await side.query(place), keys, facts.latent, facts.softmaxScale);
    // Inputs that are not finite prove nothing.
    if (attended && Number.isFinite(length(attended.output)))
      rows.push({ ...attended, place, form: side.form(place)!, selection, actual: await side.output(place) });
  }
  // The rows of an `mha` kernel are expanded together, in one pass over the weights.
  const narrow = rows.flatMap(({ form, output }) => (form === "mha" ? [output] : []));
  const weights = narrow.length > 0 ? await side.valueWeights() : undefined;
  const [expanded, gains] = weights ? [expand(narrow, weights, facts.latent), split(weights, heads).map(length)] : [];
  // A head can map its result to almost nothing, while rounding errors come through at the weights' usual gain.
  const floors = (output: Float64Array) =>
    split(output, heads).map((own, head) => (gains![head]! * length(own)) / facts.latent ** 0.5);
  return rows.map(({ place, form, selection, output, logitSize, actual }) => ({
    ...place,
    form,
    /** Whether its selection had empty slots. */
    padded: selection?.includes(-1) ?? false,
    /** Per head: the distance from float64, and by what factor rounded logits may widen its limit. */
    errors:
      form === "mqa"
        ? headDistances(output, actual, heads)
        : headDistances(expanded![narrow.indexOf(output)]!, actual, heads, floors(output)),
    room: logitSize.map((size) => Math.max(1, size / policy.kernel[form].logits)),
  }));
}

export const mostOf = <Item>(items: Item[], test: (item: Item) => boolean) =>
  2 * items.filter(test).length > items.length;

/** One head's mean distance from float64 in the rows where `other` is wrong, so that sound rows do not dilute it. */
export function errorWhereWrong({ rows }: JudgedKernel, other: JudgedKernel, head: number): number {
  const wrong = new Set(other.wrongRows.map(keyOf));
  return mean(rows.flatMap((row) => (wrong.has(keyOf(row)) ? [row.errors[head]!] : [])));
}

/** Coarse formats allow a kernel more, but only as much as most of its own heads show that they need. */
export function judgeKernel(side: Side, rows: CheckedRow[], tolerance: number) {
  const limitOf = (form: Form) => {
    const coarse = form === "mqa" ? side.kvCache : side.formats.kernels;
    const usual = median(rows.flatMap((row) => (row.form === form ? row.errors : [])));
    return Math.max(tolerance, formatLimit[side.formats.rows], Math.min(formatLimit[coarse], policy.overUsual * usual));
  };
  const limits = { mqa: limitOf("mqa"), mha: limitOf("mha") };
  const excess = (row: CheckedRow, head: number) => row.errors[head]! / (limits[row.form] * row.room[head]!);
  const heads = Array.from({ length: side.heads }, (_, head) => head);
  // Rounding goes far in one head now and then, but not in most heads of a row. A fault may keep to a few rows.
  const offRows = rows.filter((row) => row.form === "mqa" && mostOf(heads, (head) => excess(row, head) > 1));
  const isOff = (head: number) => offRows.filter((row) => excess(row, head) > 1).length >= policy.kernel.mqa.fewest;
  const wrongHeads = heads.filter(
    (head) =>
      isOff(head) ||
      (["mqa", "mha"] as const).some((form) => {
        const own = rows.filter((row) => row.form === form).map((row) => excess(row, head));
        const over = own.filter((value) => value > 1).length;
        const { lone, share, fewest } = policy.kernel[form];
        return over >= Math.max(fewest, share * own.length) || own.some((value) => value > lone);
      }),
  );
  const wrongRows = rows.filter((row) => wrongHeads.some((head) => excess(row, head) > 1));
  return {
    rows,
    wrongRows,
    /** Whether it is wrong, or one more such row would make it so. */
    suspect: wrongHeads.length > 0 || offRows.length > 0,
    /** The median distance of the wrong heads in the wrong rows. */
    wrongError: median(
      wrongRows.flatMap((row) => wrongHeads.flatMap((head) => (excess(row, head) > 1 ? [row.errors[head]!] : []))),
    ),
    result: {
      error: median(rows.flatMap(({ errors }) => errors)),
      limit: limits[(wrongRows[0] ?? rows[0])?.form ?? "mqa"],
      byHead: heads.map((head) => mean(rows.map(({ errors }) => errors[head]!))),
      wrongHeads,
    },
  };
}
