import { mkdir } from "node:fs/promises";
import { join, resolve } from "node:path";
import { lock } from "proper-lockfile";
import type { Comparison } from "../compare/result.ts";
import { readLocalRun } from "../goldens/run-folder/read-manifest.ts";
import { fetchRun } from "../goldens/stores/fetch.ts";
import { resolveLocation } from "../goldens/stores/location.ts";
import { type OpenStore, openStore } from "../goldens/stores/open.ts";
import { runId } from "../goldens/stores/remote-run.ts";
import { type ResolvedTarget, resolveTarget } from "../harness/config/resolve-target.ts";
import type { Config } from "../harness/config/schema.ts";
import { GoldensError, hasCode } from "../harness/errors.ts";
import type { JobOptions } from "../harness/job.ts";
import { type Basis, digestSettings } from "./ledger/basis.ts";
import type { Ledger } from "./ledger/ledger.ts";
import type { NightlyResult } from "./ledger/result.ts";
import { type HistoryOptions, resolveSettings, type Settings } from "./settings.ts";
import { type Checkout, firstParents, openCheckout, resolveCommit } from "./source/checkout.ts";
import { type Device, detectDevice } from "./source/device.ts";

export interface RunnerOptions extends HistoryOptions, JobOptions {
  /** The folder for the clone, the build and the replay (default: `.goldens/work`). It serves one runner at a time. */
  work?: string;
  /** Lets anyone read the uploads. */
  public?: boolean;
}

/** What the layers above this one lend it. */
export interface Services {
  config: Config;
  goldenLocation: string;
  compare(golden: string, candidate: string): Promise<Comparison>;
  renderJson(result: unknown): string;
  summarise(result: NightlyResult): string;
}

/** All that measuring a commit needs. */
export interface Runner extends Services, JobOptions {
  settings: Settings;
  work: string;
  checkout: Checkout;
  target: ResolvedTarget;
  build: string;
  device: Device;
  basis: Basis;
  store: OpenStore;
  dashboard?: OpenStore;
}

export async function withRunner<Result>(
  services: Services,
  options: RunnerOptions,
  job: (runner: Runner) => Promise<Result>,
): Promise<Result> {
  const { config } = services;
  const { signal, onProgress, onNotice } = options;
  const settings = resolveSettings(config, options);
  const target = resolveTarget(config, { target: settings.target }, settings);
  const device = await nameDevice(settings.device);
  const build = settings.build ?? device.vendor;
  if (build === "cpu")
    throw new GoldensError("found no GPU to choose a build by. Set `nightly.build` to nvidia, amd or a command.");
  const { manifestBytes } = await readLocalRun(await fetchRun(services.goldenLocation, { signal, layers: [] }));
  // No signal: a stopped runner must still be able to give up its claim.
  const open = (store: string) => openStore(store, { public: options.public });
  const store = await open(settings.store);
  const dashboard = settings.dashboard ? await open(resolveLocation(config.folder, settings.dashboard)) : undefined;

  const work = resolve(options.work ?? join(config.folder, ".goldens", "work"), "goldens-runner");
  const unlock = await lockFolder(work);
  try {
    onProgress?.(`fetching ${settings.name}`);
    const checkout = await openCheckout(join(work, "checkout"), settings.repository, signal);
    const basis = { golden: runId(manifestBytes), settings: digestSettings(config, target, build) };
    const building = { work, checkout, target, build, device };
    return await job({ ...services, ...building, settings, basis, store, dashboard, signal, onProgress, onNotice });
  } finally {
    await unlock();
  }
}

/** Resolves a revision, and chooses the history that it belongs to. A commit off the branch must not enter the branch's. */
export async function locate(
  { checkout, settings, store, device }: Runner,
  revision: string,
): Promise<{ sha: string; ledger: Ledger }> {
  const sha = await resolveCommit(checkout, revision, settings.branch);
  const ref = `refs/remotes/origin/${revision}`;
  const isBranch = revision !== "HEAD" && (await checkout.ask("show-ref", "--verify", ref)) !== undefined;
  const line = async () => firstParents(checkout, await resolveCommit(checkout, settings.branch, settings.branch));
  const branch = isBranch ? revision : (await line()).includes(sha) ? settings.branch : "unmerged";
  return { sha, ledger: { store, repository: settings.name, branch, device: device.name } };
}

async function nameDevice(name: string | undefined): Promise<Device> {
  if (name === undefined) return detectDevice();
  return { ...(await detectDevice().catch(() => ({ vendor: "cpu", count: 0 }) as const)), name };
}

async function lockFolder(folder: string): Promise<() => Promise<void>> {
  await mkdir(folder, { recursive: true });
  // A killed runner's lock lapses after 10 seconds, which the retries outlast.
  return lock(folder, { stale: 10_000, retries: { retries: 12, factor: 1, minTimeout: 1000 } }).catch(
    (error: unknown) => {
      if (!hasCode(error, "ELOCKED")) throw error;
      throw new GoldensError(
        `another runner is using ${folder}. Wait for it, or give this one its own folder with --work.`,
      );
    },
  );
}
