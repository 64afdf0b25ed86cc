import { join } from "node:path";
import { GoldensError } from "../../harness/errors.ts";
import { byteSize } from "../../harness/format.ts";
import { type Manifest, manifestName } from "../stored/manifest.ts";
import { type OpenStore, openStore } from "./open.ts";
import { transferProgress } from "./progress.ts";
import { checksumKey, runId, splitVersion, versionKey } from "./remote-run.ts";
import { ifAbsent, type Upload } from "./store.ts";
import {
  describeTransfer,
  occupied,
  protectGolden,
  readLocalRun,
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
  // With `replace`, the same run is sent again in full, which mends a damaged copy.
  if (unchanged && !options.replace) return describeTransfer(location, manifest, true);
  if (present) protectGolden(location, present, manifest);
  if (present && !options.replace) throw occupied(location);
  options.onProgress?.(`checking ${folder}`);
  await requireWhole(folder, manifest);

  const sent = new Set(store.snapshot || unchanged ? [] : await store.list("files"));
  const unsent = Object.entries(manifest.files).filter(([, { sha256 }]) => !sent.has(sha256));
  const bytes = unsent.reduce((sum, [, { size }]) => sum + size, 0);
  const advance = transferProgress(`sending ${byteSize(bytes)} to ${location}`, bytes, options);
  const files: Upload[] = unsent.map(([name, { sha256, size }]) => ({
    key: store.snapshot ? name : checksumKey(sha256),
    content: { path: join(folder, name) },
    onDone: () => advance(size),
  }));
  const type = "application/json";
  const won = await store.write({
    files: store.snapshot || !present ? files : [...files, { key: versionKey(runId(present)), content: present, type }],
    marker: { key: manifestName, content: manifestBytes, type },
    exclusive: !present,
  });
  if (!won) throw occupied(location);
  const previous = present && !unchanged ? (snapshot?.location ?? `${location}@${runId(present)}`) : undefined;
  return { ...describeTransfer(location, manifest, false), previous };
}

/** Fails where a push is sure to, so that a long capture is not wasted. It cannot tell whether writes are allowed. */
export async function checkPushable(
  location: string,
  options: TransferOptions = {},
  kind: Manifest["kind"] = "golden",
): Promise<void> {
  const store = await openDestination(location, options);
  const present = await store.readWhole(manifestName);
  if (present) protectGolden(location, present, { kind });
  if (present && !options.replace) throw occupied(location);
}

function openDestination(location: string, options: TransferOptions): Promise<OpenStore> {
  if (splitVersion(location).id) throw new GoldensError(`${location} names an earlier run, which cannot be changed`);
  return openStore(location, options);
}
