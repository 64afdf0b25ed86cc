// What a golden and a replay cost over plain generation of the same cases, once the model is loaded.
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { capture } from "../api/index.ts";
import { inGroups } from "../capture/suites/cases.ts";
import { openStoredRun } from "../goldens/run-folder/open.ts";
import { cpuTarget, mlaModel, mlaTarget } from "../test/support/vllm.ts";

const targets = {
  "SmolLM2-135M": cpuTarget({ model: "HuggingFaceTB/SmolLM2-135M-Instruct" }),
  ...(existsSync(mlaModel) && { "MLA + MoE, hidden size 128": mlaTarget() }),
};

/** Seconds from the end of the load until the run is on the disk. */
async function afterLoading(options: Parameters<typeof capture>[0]): Promise<number> {
  let [loading, start] = [false, 0];
  const onProgress = (status: string) => {
    if (loading) start = performance.now();
    loading = status.startsWith("loading");
  };
  await capture({ ...options, onProgress });
  return (performance.now() - start) / 1000;
}

console.log("\nThe default suite, after loading");
for (const [name, target] of Object.entries(targets)) {
  const folder = mkdtempSync(join(tmpdir(), "goldens-bench-"));
  const out = join(folder, "golden");
  const golden = await afterLoading({ ...target, out });
  const replay = await afterLoading({ ...target, replay: out, out: join(folder, "replay") });
  const { cases, manifest } = await openStoredRun(out);
  const engine = JSON.stringify({ ...target.engine, max_num_batched_tokens: manifest.chunk });
  const { stdout } = await execa(
    target.python,
    [join(import.meta.dirname, "baselines/plain_generation.py"), manifest.model, engine],
    {
      env: { ...target.env, VLLM_ENABLE_V1_MULTIPROCESSING: "0" },
      input: JSON.stringify(inGroups(manifest.cases.map((own, at) => ({ ...own, promptIds: cases[at]!.promptIds! })))),
    },
  );
  rmSync(folder, { recursive: true });
  const plain = Number(/^seconds (.*)$/m.exec(stdout)![1]);
  const beside = (seconds: number) => `${seconds.toFixed(1)} s (${(seconds / plain).toFixed(2)}×)`;
  console.log(`  ${name.padEnd(28)} plain ${plain.toFixed(1)} s, replay ${beside(replay)}, golden ${beside(golden)}`);
}
