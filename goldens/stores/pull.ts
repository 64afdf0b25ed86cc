import { constants } from "node:fs";
import { copyFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import pMap from "p-map";
import { manifestName } from "../run-folder/manifest.ts";
import { makeDraftFolder, occupant, publishFolder } from "../run-folder/publish.ts";
import { readLocalRun } from "../run-folder/read-manifest.ts";
import { verifyFolder } from "../run-folder/verify.ts";
import { fetchRun } from "./fetch.ts";
import { isRemote } from "./location.ts";
import { openRemoteRun } from "./remote-run.ts";
import { transfers } from "./store.ts";
import {
  describeTransfer,
  occupied,
  protectGolden,
  requireWhole,
  type Transfer,
  type TransferOptions,
} from "./transfer.ts";

/** Copies a run from anywhere to a folder, which appears only when the run in it is whole. */
export async function pullRun(location: string, target: string, options: TransferOptions = {}): Promise<Transfer> {
  const { signal } = options;
  const present = await occupant(target);
  if (present) {
    const wanted = await (isRemote(location) ? openRemoteRun(location, { signal }) : readLocalRun(location));
    const isSame = present.manifestBytes.equals(wanted.manifestBytes);
    protectGolden(target, present.manifestBytes, wanted.manifest);
    if (!isSame && !options.replace) throw occupied(target);
    if (isSame && (await verifyFolder(target, present.manifest.files)).length === 0)
      return describeTransfer(target, present.manifest, true);
  }
  const source = await fetchRun(location, { ...options, recheck: true });
  const { manifest, manifestBytes } = await readLocalRun(source);
  // The source may have been replaced since the look above.
  if (present) protectGolden(target, present.manifestBytes, manifest);
  if (!isRemote(location)) await requireWhole(source, manifest);
  const draft = await makeDraftFolder(target);
  try {
    const copy = (name: string) => copyFile(join(source, name), join(draft, name), constants.COPYFILE_FICLONE);
    await pMap(Object.keys(manifest.files), copy, { concurrency: transfers, signal });
    await writeFile(join(draft, manifestName), manifestBytes, { flush: true });
    const published = await publishFolder(draft, target, present, options.replace);
    if (published) return { ...describeTransfer(target, manifest, false), previous: published.kept };
  } finally {
    await rm(draft, { recursive: true, force: true, maxRetries: 3 });
  }
  // Another writer came first, and its run gets the same protection as if it had always been there.
  return pullRun(location, target, options);
}
