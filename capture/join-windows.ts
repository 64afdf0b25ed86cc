import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { byDepth } from "../goldens/run/block-id.ts";
import { mergeModules } from "../goldens/run/modules.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { writeManifest } from "../goldens/run-folder/write.ts";
import { mergeProvenances } from "../harness/provenance.ts";
import { precisionOf } from "./engine/precision.ts";

export interface WindowRun {
  folder: string;
  manifest: Manifest;
}

/** Makes one replay of those of a sweep. They have the same cases, and each has its own layers' files. */
export async function joinWindows(draft: string, runs: WindowRun[], scope: Manifest["scope"]): Promise<Manifest> {
  for (const { folder, manifest } of runs)
    for (const name of Object.keys(manifest.files)) await copyFile(join(folder, name), join(draft, name));
  const manifests = runs.map(({ manifest }) => manifest);
  const provenance = mergeProvenances(manifests.map((own) => own.provenance));
  const unseen = [...new Set(manifests.flatMap((own) => own.unseen ?? []))];
  const batches = manifests.flatMap((own) => own.batches ?? []);
  return writeManifest(draft, {
    ...manifests.at(-1)!,
    createdAt: new Date().toISOString(),
    provenance,
    precision: precisionOf(provenance),
    blocks: manifests.flatMap(({ blocks }) => blocks).sort(byDepth),
    modules: mergeModules(manifests.flatMap(({ modules = [] }) => modules)),
    unseen: unseen.length > 0 ? unseen : undefined,
    batches: [...new Map(batches.map((outcome) => [JSON.stringify(outcome), outcome])).values()],
    scope,
    notes: [...new Set(manifests.flatMap(({ notes }) => notes))],
    files: Object.assign({}, ...manifests.map(({ files }) => files)),
  });
}
