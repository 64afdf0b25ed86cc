import type { Comparison } from "../compare/result.ts";
import { listPath } from "../goldens/dumps/listing.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { loadConfig } from "../harness/config/load.ts";
import { requireTarget } from "../harness/config/resolve-target.ts";
import { type CaptureOptions, capture } from "./capture.ts";
import { type CompareOptions, compare } from "./compare.ts";
import { checkOptions } from "./compare-options.ts";
import { outdateCandidates } from "./outdate.ts";

export interface CheckOptions
  extends Omit<CompareOptions, "candidate">,
    Omit<CaptureOptions, "replay" | "suite" | "steps" | "reference" | keyof CompareOptions> {}

/** Replays the golden and judges that very replay, so that a gate cannot pass an older one. */
export async function check(options: CheckOptions = {}): Promise<Comparison> {
  const { golden, controls, deep, ...replay } = options;
  try {
    // What the comparison would refuse is refused before the model loads.
    await checkOptions(options);
    requireTarget(await loadConfig(options), options);
    for (const control of controls ?? []) if (!isRemote(control)) listPath(control);
  } catch (error) {
    await outdateCandidates(options);
    throw error;
  }
  const { path } = await capture({ ...replay, replay: golden ?? true, deep: deep === false ? false : undefined });
  return compare({ ...options, blocksOnly: options.blocksOnly || Boolean(options.window), candidate: path });
}
