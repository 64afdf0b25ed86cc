// Replays a transformers golden of each model family, healthy and with one faulty block, and prints the verdicts.
// `npx tsx bench/families.ts transformers|vllm FOLDER [FAMILY...]`. Models and goldens that FOLDER holds are used again.
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { type Comparison, capture, check, GoldensError } from "../api/index.ts";
import { makeFamilies, withReplays } from "../test/support/families.ts";
import { cpuTarget } from "../test/support/vllm.ts";

type Replay = (golden: string, settings: { model: string }) => Promise<Comparison>;

const [backend, folder = "", ...named] = process.argv.slice(2);
const truth = join(folder, "truth.json");
const families: { family: string; faulty: string; block: string }[] = existsSync(truth)
  ? JSON.parse(readFileSync(truth, "utf8"))
  : await makeFamilies(folder);

async function tryFamilies(replay: Replay): Promise<void> {
  for (const { family, faulty, block } of families.filter(({ family }) => !named[0] || named.includes(family)))
    try {
      const out = join(folder, `${family}-golden`);
      const target = cpuTarget({ model: join(folder, family), backend: "transformers" });
      if (!existsSync(out)) await capture({ ...target, suite: "smoke", steps: 8, out });
      for (const model of [family, faulty]) {
        const { verdict, summary } = await replay(out, { model: join(folder, model) });
        console.log(`${model}${model === faulty ? ` (${block})` : ""}: ${verdict}, ${summary}`);
      }
    } catch (error) {
      if (!(error instanceof GoldensError)) throw error;
      console.log(`${family}: ${error.message}`);
    }
}

if (backend === "transformers") await withReplays(folder, undefined, tryFamilies);
else
  await tryFamilies((golden, settings) => check({ ...cpuTarget(settings), golden, out: `${settings.model}-replay` }));
