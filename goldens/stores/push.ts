import { join } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { byteSize } from "../../harness/format.ts";
import { type Manifest, manifestName } from "../run-folder/manifest.ts";
import { readLocalRun } from "../run-folder/read-manifest.ts";
import { type OpenStore, openStore } from "./open.ts";
import { transferProgress } from "./progress.ts";
import { checksumKey, runId, splitVersion, versionKey } from "./remote-run.ts";
import { ifAbsent, type Upload } from "./store.ts";
import {
  describeTransfer,
  occupied,
  peekManifest,
  protectGolden,
  requireWhole,
  type Transfer,
  type TransferOptions,
} from "./transfer.ts";

/** Uploads a run. Readers see the run that was there before, or none, until this one is whole. */
export async function pushRun(folder: string, location: string, options: TransferOptions = {}): Promise<Transfer> {
  const { manifest, manifestBytes } = await readLocalRun(folder);
  const store = await openDestination(location, options);
  const snapshot = await store.snapshot?.().catch(ifAbsent);
  const present = await (snapshot ?? store).readWhole(manifestName);
  const unchanged = present?.equals(manifestBytes) ?? false;
  if (present && !unchanged) protectGolden(location, present, manifest);
  if (present && !unchanged && !options.replace) throw occupied(location);
  const listed = store.snapshot ? [] : await store.list("files");
  // With `replace`, what the present run names is sent again, which mends a damaged copy.
  const sent = new Set(listed.filter((sha256) => !(options.replace && present?.includes(sha256))));
  const unsent = Object.entries(manifest.files).filter(([, { sha256 }]) => !sent.has(sha256));
  if (unchanged && !options.replace && (listed.length === 0 || unsent.length === 0))
    return describeTransfer(location, manifest, true);
  options.onProgress?.(`checking ${folder}`);
  await requireWhole(folder, manifest);

  const bytes = unsent.reduce((sum, [, { size }]) => sum + size, 0);
  const advance = transferProgress(`sending ${byteSize(bytes)} to ${location}`, bytes, options);
  const files: Upload[] = unsent.map(([name, { sha256, size }]) => ({
    key: store.snapshot ? name : checksumKey(sha256),
    content: { path: join(folder, name) },
    onDone: () => advance(size),
  }));
  const type = "application/json";
  // The new run gets its version too, since a server that ignores conditions lets another replacement overwrite it.
  const kept = store.snapshot || !present ? [] : unchanged ? [present] : [present, manifestBytes];
  const won = await store.write({
    files: [...files, ...kept.map((content) => ({ key: versionKey(runId(content)), content, type }))],
    marker: { key: manifestName, content: manifestBytes, type },
    exclusive: !present,
    replaces: present,
  });
  if (!won) {
    const current = await store.readWhole(manifestName);
    if (!current || present?.equals(current)) throw occupied(location);
    // Another writer came first, and its run gets the same protection as if it had always been there.
    return pushRun(folder, location, options);
  }
  const previous = present && !unchanged ? (snapshot?.location ?? `${location}@${runId(present)}`) : undefined;
  return { ...describeTransfer(location, manifest, false), previous };
}

/**
 * Fails where a push is sure to, so that a long capture is not wasted, and tells what a push would replace. It cannot
 * tell whether writes are allowed.
 */
export async function checkPushable(
  location: string,
  options: TransferOptions = {},
  kind: Manifest["kind"] = "golden",
): Promise<Partial<Manifest> | undefined> {
  const store = await openDestination(location, options);
  const present = await store.readWhole(manifestName);
  if (present) protectGolden(location, present, { kind });
  if (present && !options.replace) throw occupied(location);
  return present && peekManifest(present);
}

function openDestination(location: string, options: TransferOptions): Promise<OpenStore> {
  if (splitVersion(location).id) throw new GoldensError(`${location} names an earlier run, which cannot be changed`);
  return openStore(location, options);
}
