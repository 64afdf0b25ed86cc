import type { Scope } from "../compare/account/entry.ts";
import type { Tolerances } from "../harness/config/capture.ts";
import type { ConfigOption } from "../harness/config/load.ts";
import { type Declaration, declarations } from "../harness/declarations.ts";
import { GoldensError } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";

export interface CompareOptions extends Scope, ConfigOption, JobOptions {
  /** A folder, a file, `s3://…` or `hf://…`. By default the config's, or `.goldens/golden`. */
  golden?: string;
  /** Likewise; by default `.goldens/candidate`. */
  candidate?: string;
  /** Files, tensors and keys of other tools' runs to leave out, besides those that the config names. */
  ignore?: string[];
  /** Healthy replays of the golden, which show how large harmless differences are. */
  controls?: string[];
  /** What the port rounds to 8 bits although its provenance does not show it, besides what the config declares. */
  declare?: Declaration[];
  /** Fails on any difference at all. */
  exact?: boolean;
  /** Fixed limits in place of the derived ones. */
  tolerances?: Tolerances;
}

/** Plain JavaScript can pass anything, and every error is within a limit of NaN. Returns the tolerances as numbers. */
export async function checkOptions(options: CompareOptions): Promise<Tolerances | undefined> {
  const { layers, tolerances, tokensOnly, topK } = options;
  for (const name of ["cases", "ignore", "controls", "declare"] as const) {
    const list: unknown = options[name];
    if (list != null && !(Array.isArray(list) && list.every((item) => typeof item === "string" && item !== "")))
      throw new GoldensError(`\`${name}\` is a list of names`);
  }
  const unknown = options.declare?.find((part) => !declarations.includes(part));
  if (unknown) throw new GoldensError(`cannot declare "${unknown}". Choose from ${declarations.join(", ")}`);
  if (options.cases?.length === 0) throw new GoldensError("`cases` names at least one case");
  if (topK != null && !(Number.isInteger(topK) && topK >= 0)) throw new GoldensError("`topK` is a whole number");
  if (layers && tokensOnly) throw new GoldensError("--layer judges only blocks and --tokens-only none. Choose one.");
  if (options.blocksOnly && tokensOnly) throw new GoldensError("choose one of --blocks-only and --tokens-only");
  if (layers != null && !(Array.isArray(layers) && layers.length > 0 && layers.every(Number.isInteger)))
    throw new GoldensError("`layers` is a list of at least one layer number, such as [12]");
  if (
    tolerances == null ||
    (typeof tolerances === "object" && Object.values(tolerances).every((value) => value === undefined))
  )
    return undefined;
  const { tolerancesSchema } = await import("../harness/config/capture.ts");
  const { parseWith } = await import("../harness/parse.ts");
  return parseWith(tolerancesSchema, tolerances, "`tolerances`");
}
