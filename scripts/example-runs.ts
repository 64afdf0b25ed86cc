// Makes the runs behind `goldens compare --example`, with real vLLM and a small random Qwen3-MoE.
import { cpSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { capture } from "../api/capture.ts";
import { packageFile } from "../harness/package.ts";
import { cpuTarget, makeTinyModels } from "../test/support/vllm.ts";
import { editWeights, times } from "../test/support/weights.ts";

const folder = mkdtempSync(join(tmpdir(), "goldens-example-"));
// Relative paths keep this machine's folders out of the manifests.
process.chdir(folder);
await makeTinyModels(".", "qwen3_moe:14");
await editWeights("qwen3_moe", "qwen3_moe-port", [[/layers\.12\.mlp\.experts\.5\.down/, times(1.25)]]);
writeFileSync("prompts.txt", "The tide turns at noon.\ndef mean(values):\n");
await capture({ ...cpuTarget({ model: "qwen3_moe" }), suite: "prompts.txt", steps: 8, out: "golden" });
const port = cpuTarget({ model: "qwen3_moe-port", engine: { tensor_parallel_size: 2 } });
await capture({ ...port, replay: "golden", out: "candidate" });
for (const run of ["golden", "candidate"]) {
  rmSync(packageFile(`examples/runs/${run}`), { recursive: true, force: true });
  cpSync(run, packageFile(`examples/runs/${run}`), { recursive: true });
}
rmSync(folder, { recursive: true });
