import { createHash } from "node:crypto";
import { manifestName } from "../run-folder/manifest.ts";
import { parseManifest, type StoredManifest } from "../run-folder/read-manifest.ts";
import { type OpenStore, openStore } from "./open.ts";
import { StoreError, type StoreOptions } from "./store.ts";

export interface RemoteRun extends StoredManifest {
  store: OpenStore;
}

/** Names a run's content, wherever it lies. */
export function runId(manifestBytes: Uint8Array): string {
  return createHash("sha256").update(manifestBytes).digest("hex").slice(0, 16);
}

// A store without a history cannot replace many files at once. There a file is named by its checksum, so it never
// changes, and the one write of manifest.json switches from the old run to the new.
export const checksumKey = (sha256: string): string => `files/${sha256}`;
export const versionKey = (id: string): string => `versions/${id}.json`;

/** Splits off the `@ID` that names an earlier run in a store without a history. */
export function splitVersion(location: string): { base: string; id?: string } {
  const [, base, id] = /^((?!hf:).+)@([0-9a-f]{16})\/*$/i.exec(location) ?? [];
  return base ? { base, id } : { base: location };
}

export async function openRemoteRun(location: string, options: StoreOptions): Promise<RemoteRun> {
  const { base, id } = splitVersion(location);
  const live = await openStore(base, options);
  const store = (await live.snapshot?.()) ?? live;
  const manifestBytes = await store.readWhole(id ? versionKey(id) : manifestName);
  if (!manifestBytes)
    throw new StoreError("not found", location, "no run was pushed there, or its push did not finish");
  const { manifest } = parseManifest(manifestBytes, `${location}/${manifestName}`);
  return { store, manifest, manifestBytes };
}
