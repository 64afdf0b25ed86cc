import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { compare } from "../../api/index.ts";
import { withProbe } from "../../capture/engine/probe.ts";
import { engineTarget, prepareReplay, scopeOf } from "../../capture/prepare.ts";
import { Recording } from "../../capture/recording.ts";
import { replayExchanges } from "../../capture/replay.ts";
import { openStoredRun } from "../../goldens/run-folder/open.ts";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { packageFile } from "../../harness/package.ts";
import { python } from "../../scripts/environment.mjs";
import { cpuTarget } from "./vllm.ts";

/** Builds these families, or all, in `folder`, each beside a twin with one faulty block. Resolves to where that is. */
export async function makeFamilies(folder, ...families) {
  await execa(python, [packageFile("test/support/more_families.py"), folder, ...families]);
  return JSON.parse(readFileSync(join(folder, "truth.json"), "utf8"));
}

/** Hands `use` a function that replays and judges on transformers. One process serves every call, which saves its start. */
export function withReplays(folder, plant, use) {
  const settings = { config: {}, ...cpuTarget({ backend: "transformers", plant }) };
  return withProbe(resolveTarget({}, settings), { log: join(folder, "log") }, (perform) =>
    use(async (golden, { model = undefined, ...scope }) => {
      const run = await openStoredRun(golden);
      const options = { ...settings, ...scope, model, engine: { dtype: run.manifest.precision.activations } };
      const plan = { ...(await prepareReplay(options, run)), window: undefined };
      const candidate = mkdtempSync(join(folder, "replay-"));
      const recording = new Recording(candidate, engineTarget(options, run));
      for await (const exchange of replayExchanges(recording, plan)) await perform(exchange);
      await recording.finish({ kind: "replay", scope: scopeOf(scope) });
      return compare({ golden, candidate, ...scope });
    }),
  );
}

/**
 * Replays a golden with a fault in each weight of a layer in turn. The next layer is replayed too, since what lies
 * behind a layer's last block arrives there. No tokens help to find the fault.
 */
export function spoilEachWeight(golden, layer, folder) {
  const log = join(folder, "weight.json");
  return withReplays(folder, [{ kind: "next-weight", layer, log }], async (replay) => {
    const outcomes = [];
    while (outcomes.at(-1)?.left !== 0) {
      const result = await replay(golden, { layers: [layer, layer + 1], cases: ["prose"] });
      outcomes.push({ ...JSON.parse(readFileSync(log, "utf8")), result });
    }
    return outcomes;
  });
}
