import { compareRuns } from "../compare/compare-runs.ts";
import { coverageChanges } from "../compare/golden-changes.ts";
import { runAt } from "../goldens/run/named.ts";
import type { Manifest } from "../goldens/run-folder/manifest.ts";
import { openStoredRun } from "../goldens/run-folder/open.ts";
import { occupant } from "../goldens/run-folder/publish.ts";
import { readLocalRun } from "../goldens/run-folder/read-manifest.ts";
import { fetchRun } from "../goldens/stores/fetch.ts";
import { isRemote } from "../goldens/stores/location.ts";
import { pullRun } from "../goldens/stores/pull.ts";
import { checkPushable, pushRun } from "../goldens/stores/push.ts";
import { openRemoteRun } from "../goldens/stores/remote-run.ts";
import { ifAbsent } from "../goldens/stores/store.ts";
import { requireWhole, type TransferOptions } from "../goldens/stores/transfer.ts";
import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { GoldensError } from "../harness/errors.ts";
import { provenanceChanges } from "../harness/provenance.ts";
import type { Promotion } from "../report/terminal/promote.ts";
import { defaultLocation } from "./runs.ts";

export type { Promotion };

export interface PromoteOptions extends ConfigOption, Omit<TransferOptions, "replace"> {
  /** The new golden: a folder, `s3://…` or `hf://…`. */
  run: string;
  /** Where the golden lies. By default the config's, or `.goldens/golden`. */
  golden?: string;
  /** Checks and reports, and changes nothing. */
  dryRun?: boolean;
}

/** Makes a sound run the golden, keeps the old one, and says what changed. */
export async function promote(options: PromoteOptions): Promise<Promotion> {
  const { run, dryRun = false, signal, onProgress } = options;
  const golden = options.golden ?? defaultLocation(await loadConfig(options), "golden");
  const folder = await fetchRun(run, { signal, onProgress, recheck: true });
  const next = await readLocalRun(folder);
  await requireSound(run, folder, next.manifest);
  const old = await present(golden, options);
  const promotion = { run, golden, changes: [], provenance: [] };
  if (old?.manifestBytes.equals(next.manifestBytes)) return { ...promotion, outcome: "unchanged" };
  if (old?.manifest.kind === "replay")
    throw new GoldensError(`${golden} holds a replay, not a golden. Name the golden to replace.`);

  const differences = old && {
    changes: coverageChanges(old.manifest, next.manifest),
    provenance: provenanceChanges(old.manifest.provenance, next.manifest.provenance),
    numbers: await compareWithOld(golden, folder, options),
  };
  const transfer = { ...options, replace: Boolean(old) };
  if (dryRun) {
    if (isRemote(golden)) await checkPushable(golden, transfer);
    return { ...promotion, ...differences, outcome: "dry run" };
  }
  const { previous } = await (isRemote(golden) ? pushRun : pullRun)(folder, golden, transfer);
  return { ...promotion, ...differences, outcome: "promoted", previous };
}

async function requireSound(run: string, folder: string, manifest: Manifest) {
  const refusal = (why: string) => new GoldensError(`${run} cannot be a golden: ${why}`);
  if (manifest.kind === "replay")
    throw refusal(
      "it is a replay, whose tokens were forced and whose blocks were fed another run's rows. Record one with `goldens capture --out NEW`.",
    );
  if (!isRemote(run)) await requireWhole(folder, manifest);
  // What keeps a run from passing against itself (a crash, NaN, an unsound control) would keep every port from passing.
  const opened = await runAt(run, folder, openStoredRun);
  const { verdict, summary } = await compareRuns({ golden: opened, candidate: opened });
  if (verdict !== "pass") throw refusal(`it does not pass against itself (${summary})`);
}

async function present(golden: string, { signal }: TransferOptions) {
  if (isRemote(golden)) return openRemoteRun(golden, { signal }).catch(ifAbsent);
  return occupant(golden);
}

/** An old golden that is damaged, or of other prompts, is a reason to replace it rather than an obstacle. */
async function compareWithOld(
  golden: string,
  folder: string,
  { run, signal, onProgress }: PromoteOptions,
): Promise<Promotion["numbers"]> {
  try {
    const old = await runAt(golden, await fetchRun(golden, { signal, onProgress }), openStoredRun);
    return await compareRuns({ golden: old, candidate: await runAt(run, folder, openStoredRun) });
  } catch (error) {
    signal?.throwIfAborted();
    if (!(error instanceof GoldensError)) throw error;
    // What follows the first sentence is advice for a replay.
    return { problem: error.message.split(". ")[0]! };
  }
}
