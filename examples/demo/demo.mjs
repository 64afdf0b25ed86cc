// Captures a golden from a pretrained model in vLLM on the CPU, then replays a healthy port and a faulty one.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { cpuEnv, python, toolsFolder } from "../../scripts/environment.mjs";

const cli = join(import.meta.dirname, "../../dist/cli.js");
const models = join(toolsFolder, "demo-models");
const env = { ...cpuEnv, OMP_NUM_THREADS: "2", TORCH_COMPILE_DISABLE: "1" };
const onCpu = ["--python", python, "--engine", "kv_cache_memory_bytes=268435456", "--engine", "max_model_len=1024"];

async function goldens(title, expected, args, settings = []) {
  console.log(`\n# ${title}\n$ goldens ${args.join(" ")}`);
  const { exitCode } = await execa("node", [cli, ...args, ...settings], { env, stdio: "inherit", reject: false });
  if (exitCode !== expected) throw new Error(`goldens exited ${exitCode}, not ${expected}`);
}

const [sound, faulty] = [join(models, "sound"), join(models, "faulty")];
if (!existsSync(faulty))
  await execa(python, [join(import.meta.dirname, "make_models.py"), models], { stdio: "inherit" });

if (existsSync(".goldens/golden")) console.log("# Reusing the golden in .goldens/golden");
else await goldens("Record a golden", 0, ["capture", "--model", sound, "--steps", "8"], onCpu);

const port = ["--engine", "dtype=float32", "--engine", "max_num_batched_tokens=100"];
await goldens("Check a healthy port, whose kernels round otherwise", 0, ["check", ...port], onCpu);
await goldens("Check a port with a fault in its weights", 1, ["check", "--model", faulty, ...port], onCpu);

console.log("\nNow try: npx goldens compare --layer 12");
