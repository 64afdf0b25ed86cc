// Lays out a default golden of GLM-5.2's shape with made-up rows, and times `compare` on it. It needs 2.5 GB of disk.
// Given a folder, it leaves the runs there.
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { planBudget } from "../capture/plan/budget.ts";
import { byteSize, percent } from "../harness/format.ts";
import { referenceCases, shape, widths } from "./glm/model.ts";
import { planGlm } from "./glm/write.ts";
import { goldens, measure, plainRead, printRatios } from "./measure.ts";
import { remove, inWorkspace as run } from "./workspace.ts";

async function layOut(name: string, context: number) {
  const cases = referenceCases(context);
  const write = planGlm(cases);
  await write(run(name));
  const bytes = readdirSync(run(name)).reduce((sum, file) => sum + statSync(join(run(name), file)).size, 0);
  const estimate = planBudget(shape, cases, widths, undefined).bytes;
  console.log(`${context} tokens: ${byteSize(bytes)}, estimated at ${byteSize(estimate)} before loading`);
  return { write, bytes };
}

const compare = (name: string, candidate: string, flags: string[], code = 0) => ({
  name,
  command: goldens("compare", run("golden"), run(candidate), ...flags),
  exitCodes: [code],
});

const read = (name: string, ...runs: string[]) => ({
  name,
  command: plainRead(...runs.map((name) => run(name))),
});

await (await layOut("golden", 80_000)).write(run("near"), { noise: 0.003 });
const tenfold = [
  read("reading both runs", "golden", "near"),
  compare("compare", "near", []),
  compare("--layer 12", "near", ["--layer", "12"]),
];
printRatios("Ten times the context", await measure(tenfold, 3));
remove(run("golden"), run("near"));

const longer = await layOut("longer", 32_000);
remove(run("longer"));
const { write, bytes } = await layOut("golden", 8000);
console.log(`growth at four times the context: ${percent(longer.bytes / bytes - 1)}`);
await write(run("near"), { noise: 0.003 });
await write(run("fp8"), { noise: 0.03, rough: true });
await write(run("broken"), { noise: 0.003, attentionNoise: 0.4 });
await write(run("faulty"), { noise: 0.003, layers: [0], headGain: 1.05 });
const oneLayer = [
  { name: "node -e 0", command: [process.execPath, "-e", "0"] },
  compare("--layer 12", "near", ["--layer", "12"]),
  compare("--layer 12, 3% fp8 noise", "fp8", ["--layer", "12"]),
  compare("--layer 0 (deep)", "near", ["--layer", "0"]),
];
printRatios("One layer", await measure(oneLayer, 9));
const whole = [
  read("reading both runs", "golden", "near"),
  compare("compare", "near", []),
  compare("compare, 3% fp8 noise", "fp8", []),
  compare("compare, every attention block wrong", "broken", [], 1),
  compare("--layer 0, one head 5% off", "faulty", ["--layer", "0"], 1),
];
printRatios("The whole run, and a close look at a deep layer", await measure(whole, 3));
