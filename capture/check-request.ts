import { requireReplaceable } from "../goldens/run-folder/place.ts";
import { occupant } from "../goldens/run-folder/publish.ts";
import type { StoredManifest } from "../goldens/run-folder/read-manifest.ts";
import { GoldensError } from "../harness/errors.ts";
import { instantiate } from "../harness/wasm.ts";
import type { CaptureRunOptions } from "./request.ts";

/** Of WebAssembly at once in a comparison: five modules, and the kernel again in each of five workers. */
const mostInstances = 10;

/** Refuses now what would otherwise fail after the model has loaded. Returns the run that the capture will replace. */
export async function checkRequest(options: CaptureRunOptions): Promise<StoredManifest | undefined> {
  const { out, replay, suite, steps, controls, layers, cases, tokensOnly, deep, window, reference, production } =
    options;
  if (options.server !== undefined && (reference || window))
    throw new GoldensError("a server gives only tokens, so --reference and --window do not apply");
  if (options.server !== undefined && (layers || deep || controls || production))
    throw new GoldensError(
      "a server gives only tokens and logprobs, so --layer, --deep, --controls and --production do not apply",
    );
  // A golden is calibrated by comparing, which an address-space limit can forbid.
  if (replay === undefined && !tokensOnly) Array.from({ length: mostInstances }, () => instantiate("dist/kernel.wasm"));
  if (steps === 0) throw new GoldensError("a case needs at least one step. Raise --steps.");
  if (replay === undefined && (layers || cases || window !== undefined))
    throw new GoldensError("--layer, --case and --window narrow a replay. Add --replay GOLDEN.");
  if (replay !== undefined && (suite || steps || controls))
    throw new GoldensError(
      "a replay takes its cases and steps from its golden, so --suite, --steps and --controls do not apply",
    );
  if (deep && replay !== undefined)
    throw new GoldensError("a replay records inside the layers that its golden did. Capture a golden with --deep.");
  if (deep && tokensOnly) throw new GoldensError("--deep records blocks and --tokens-only runs none. Choose one.");
  if (layers && tokensOnly) throw new GoldensError("--layer runs only blocks and --tokens-only runs none. Choose one.");
  if (window !== undefined && window !== true && !(Number.isInteger(window) && window >= 2))
    throw new GoldensError("a window holds at least 2 layers: one that is judged, and the one before it");
  if (window && (tokensOnly || production))
    throw new GoldensError("--window runs only blocks, in eager mode. Leave out --tokens-only and --production.");
  if (reference && (replay !== undefined || controls || production))
    throw new GoldensError(
      "--reference computes a golden with no engine, so --replay, --controls and --production do not apply",
    );
  requireReplaceable(out);
  const earlier = await occupant(out);
  if (earlier?.manifest.kind === "golden")
    throw new GoldensError(
      `${out} holds a golden, which a capture never overwrites. ${replay === undefined ? "Capture with --out NEW, then replace it with `goldens promote NEW`." : "Choose another --out."}`,
    );
  return earlier;
}
