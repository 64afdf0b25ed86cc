// What the recording pass costs over the same generation unrecorded, in CPU time within one engine.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { cpuTarget, mlaModel, mlaTarget } from "../test/support/vllm.ts";

const targets = {
  "SmolLM2-135M": cpuTarget({ model: "HuggingFaceTB/SmolLM2-135M-Instruct" }),
  ...(existsSync(mlaModel) && { "MLA + MoE, hidden size 128": mlaTarget() }),
};

console.log("\nThe recording pass: 200 prompt tokens and 32 steps");
for (const [name, { python, model, engine, env }] of Object.entries(targets)) {
  const script = [join(import.meta.dirname, "baselines/recording.py"), model, JSON.stringify(engine), "200"];
  const { stdout } = await execa(python, script, { env: { ...env, VLLM_ENABLE_V1_MULTIPROCESSING: "0" } });
  const { plain, recorded } = JSON.parse(/^seconds (.*)$/m.exec(stdout)![1]!);
  console.log(
    `  ${name.padEnd(28)} ${plain.toFixed(3)} s plain, ${recorded.toFixed(3)} s recorded: ${(recorded / plain).toFixed(2)}×`,
  );
}
