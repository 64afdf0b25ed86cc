import { type ConfigOption, loadConfig } from "../harness/config/load.ts";
import { type Bisection, type BisectOptions, runBisect } from "../nightly/bisect/bisect.ts";
import { type Nightly, type NightlyOptions, runNightly } from "../nightly/nightly.ts";
import { type Services, withRunner } from "../nightly/runner.ts";
import { renderJson } from "../report/json.ts";
import { renderSummary } from "../report/nightly/summary.ts";
import { compare } from "./compare.ts";
import { existingLocation } from "./runs.ts";

/** Builds commits, replays the golden on each, runs the benchmarks, and stores what came of it. */
export async function nightly(options: NightlyOptions & ConfigOption = {}): Promise<Nightly> {
  return withRunner(await services(options), options, (runner) => runNightly(runner, options));
}

/** Finds the first bad commit. It builds only those that have no stored result. */
export async function bisect(options: BisectOptions & ConfigOption): Promise<Bisection> {
  return withRunner(await services(options), options, (runner) => runBisect(runner, options));
}

async function services({ config }: ConfigOption): Promise<Services> {
  const loaded = await loadConfig({ config });
  return {
    config: loaded,
    goldenLocation: existingLocation(loaded, "golden"),
    compare: (golden, candidate) => compare({ golden, candidate, config }),
    renderJson,
    summarise: renderSummary,
  };
}
