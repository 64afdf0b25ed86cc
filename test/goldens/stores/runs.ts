import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readManifest } from "../../../goldens/run-folder/read-manifest.ts";
import { verifyFolder } from "../../../goldens/run-folder/verify.ts";
import { RunWriter } from "../../../goldens/run-folder/write.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { scratch } from "../../support/folders.ts";

/** A stored run with one file a layer. Runs of different seeds differ in every layer, but not in size. */
export async function makeRun(seed: number, { layers = 4, width = 20_000, ...manifest } = {}) {
  const writer = new RunWriter(scratch());
  const blocks = Array.from({ length: layers }, (_, layer) => ({ layer, site: "attn" }));
  for (const block of blocks) {
    const values = new Float32Array(width).map((_, index) => Math.sin(seed + index * (block.layer + 1)));
    await writer.addRows(block, "output", "a", Int32Array.of(0), tensorFromArray(values, [1, width]));
  }
  const cases = [{ name: "a", promptLength: 1, steps: 0, promptIds: [seed] }];
  await writer.finish({
    kind: "golden",
    model: `model-${seed}`,
    engine: {},
    provenance: {},
    cases,
    blocks,
    modules: [],
    tokenText: {},
    controls: [],
    notes: [],
    ...manifest,
  });
  return writer.folder;
}

/** The manifest of a run whose every file matches it. */
export async function wholeManifest(folder: string) {
  const problems = await verifyFolder(folder, (await readManifest(folder)).files);
  if (problems.length > 0) throw new Error(problems.join("\n"));
  return readFileSync(join(folder, "manifest.json"), "utf8");
}
