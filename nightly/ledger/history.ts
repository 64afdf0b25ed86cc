import pMap from "p-map";
import { joinKey } from "../../goldens/stores/location.ts";
import { openStore } from "../../goldens/stores/open.ts";
import { GoldensError } from "../../harness/errors.ts";
import type { JobOptions } from "../../harness/job.ts";
import type { Settings } from "../settings.ts";
import { branchKey, keyPart, listEntries, readResult } from "./ledger.ts";
import type { NightlyResult } from "./result.ts";

/** A device's results, oldest commit first. Its reader is seldom on that device, so the store's only one is the default. */
export async function readHistory(settings: Settings, { signal }: JobOptions): Promise<NightlyResult[]> {
  const at = { store: await openStore(settings.store, { signal }), repository: settings.name, branch: settings.branch };
  const place = joinKey(settings.store, branchKey(at));
  const entries = await listEntries(at, "results");
  const devices = [...new Set(entries.map(({ device }) => device))];
  if (devices.length === 0) throw new GoldensError(`${place} holds no results. Run goldens nightly first.`);
  const device = settings.device === undefined ? devices.length === 1 && devices[0] : keyPart(settings.device);
  if (!device || !devices.includes(device))
    throw new GoldensError(`${place} holds results for ${devices.join(", ")}. Choose one with --device.`);
  const results = await pMap(
    entries.filter((entry) => entry.device === device),
    ({ sha }) => readResult({ ...at, device }, sha),
    { concurrency: 32, signal },
  );
  return results
    .filter((result) => result !== undefined)
    .sort((a, b) => a.commit.depth - b.commit.depth || a.finishedAt.localeCompare(b.finishedAt));
}
