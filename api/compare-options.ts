import type { Tolerances } from "../harness/config/capture.ts";
import { GoldensError } from "../harness/errors.ts";
import type { CompareOptions } from "./compare.ts";

/** Plain JavaScript can pass anything, and every error is within a limit of NaN. Returns the tolerances as numbers. */
export async function checkOptions({ layers, tolerances }: CompareOptions): Promise<Tolerances | undefined> {
  if (layers != null && !(Array.isArray(layers) && layers.length > 0 && layers.every(Number.isInteger)))
    throw new GoldensError("`layers` is a list of at least one layer number, such as [12]");
  if (
    tolerances == null ||
    (typeof tolerances === "object" && Object.values(tolerances).every((value) => value === undefined))
  )
    return undefined;
  const [{ tolerancesSchema }, { parseWith }] = await Promise.all([
    import("../harness/config/capture.ts"),
    import("../harness/parse.ts"),
  ]);
  return parseWith(tolerancesSchema, tolerances, "`tolerances`");
}
