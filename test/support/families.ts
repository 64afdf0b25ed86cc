import { mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { compare } from "../../api/index.ts";
import { withProbe } from "../../capture/engine/probe.ts";
import { engineTarget, prepareReplay } from "../../capture/prepare.ts";
import { Recording } from "../../capture/recording.ts";
import { replayExchanges } from "../../capture/replay.ts";
import { openStoredRun } from "../../goldens/stored/open.ts";
import { packageFile } from "../../harness/package.ts";
import { python } from "../../scripts/environment.mjs";
import { cpuTarget } from "./vllm.ts";

/** Builds these families, or all, in `folder`, each beside a twin with one faulty block. Resolves to where that is. */
export async function makeFamilies(folder, ...families) {
  await execa(python, [packageFile("../shared/zoo/make_families.py"), folder, ...families]);
  return JSON.parse(readFileSync(join(folder, "truth.json"), "utf8"));
}

/**
 * Replays a golden on transformers with a fault in each weight of a layer in turn, all in one process. The next layer
 * is replayed too, since what lies behind a layer's last block arrives there. No tokens help to find the fault.
 */
export async function spoilEachWeight(golden, layer, folder) {
  const log = join(folder, "weight.json");
  const plant = [{ kind: "next-weight", layer, log }];
  const run = await openStoredRun(golden);
  const engine = { dtype: run.manifest.precision.activations };
  const scope = { layers: [layer, layer + 1], cases: ["prose"] };
  const options = { config: {}, ...scope, ...cpuTarget({ backend: "transformers", plant, engine }) };
  const [target, plan] = [engineTarget(options, run), { ...(await prepareReplay(options, run)), window: undefined }];
  return withProbe(target, { log: join(folder, "log") }, async (perform) => {
    const outcomes = [];
    while (outcomes.at(-1)?.left !== 0) {
      const candidate = join(folder, String(outcomes.length));
      mkdirSync(candidate);
      const recording = new Recording(candidate, target);
      for await (const exchange of replayExchanges(recording, plan)) await perform(exchange);
      await recording.finish({ kind: "replay", scope });
      const result = await compare({ golden, candidate, ...scope });
      outcomes.push({ ...JSON.parse(readFileSync(log, "utf8")), result });
    }
    return outcomes;
  });
}
