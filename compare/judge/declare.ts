import type { Run } from "../../goldens/run/run.ts";
import type { Precision } from "../../goldens/run-folder/manifest.ts";
import type { Declaration } from "../../harness/declarations.ts";

/** The run, with the 8-bit kernels that its provenance does not show. */
export function declaring(run: Run, parts: Declaration[] = []): Run {
  const { manifest } = run;
  if (!manifest?.precision || parts.length === 0) return run;
  const { weights, weightScheme, kvCache } = manifest.precision;
  const coarse = (format: Precision, ...when: Declaration[]) =>
    format !== "4-bit" && when.some((part) => parts.includes(part)) ? "8-bit" : format;
  const precision = {
    ...manifest.precision,
    // Kernels are as coarse as their weights, and only another scheme makes these other weights.
    weights: coarse(weights, "8bit-activations", "8bit-weights"),
    weightScheme: parts.includes("8bit-weights") ? "declared" : weightScheme,
    kvCache: coarse(kvCache, "8bit-cache"),
  };
  return { ...run, manifest: { ...manifest, precision } };
}
