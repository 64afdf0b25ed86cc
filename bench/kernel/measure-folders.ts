// The kernel alone, doing the job of ../baselines/torch_compare.py: measure-folders GOLDEN CANDIDATE.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { measureRows } from "../../compare/kernel/measure-rows.ts";
import { readSafetensors } from "../../goldens/formats/safetensors.ts";

const [goldenFolder, candidateFolder] = process.argv.slice(2) as [string, string];
const totals = { golden: 0, candidate: 0, difference: 0 };

async function addFile(file: string): Promise<void> {
  const goldens = await readSafetensors(join(goldenFolder, file));
  const candidates = await readSafetensors(join(candidateFolder, file));
  const pairs = [...goldens.tensors].map(([name, golden]) => ({ golden, candidate: candidates.tensors.get(name)! }));
  const sums = await measureRows(pairs);
  for (const key of ["golden", "candidate", "difference"] as const) totals[key] += sums[key].reduce((a, b) => a + b);
}

await Promise.all(readdirSync(goldenFolder).map(addFile));
console.log(JSON.stringify(totals));
