// Feeds mutated files to the parsers of .pt, .npy, .npz and safetensors: `npx tsx bench/fuzz.ts [COUNT] [SEED]`.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { fuzz, seedFiles } from "../test/goldens/formats/mutate.ts";

const [count = 1_000_000, seed = 1] = process.argv.slice(2).map(Number);
const folder = mkdtempSync(join(tmpdir(), "goldens-fuzz-"));
await execa(python, ["-B", packageFile("test/goldens/formats/save_files.py"), folder]);
const seeds = await seedFiles(folder, [packageFile("../shared/corpus/formats")]);
const { read, refused, slowestMs } = await fuzz({ seeds, count, seed, path: join(folder, "mutant") });
rmSync(folder, { recursive: true });

const peakMb = Math.round(process.resourceUsage().maxRSS / 1000);
console.log(`${count} mutations of ${seeds.length} files: ${read} read, ${refused} refused, no crash`);
console.log(`slowest ${slowestMs.toFixed(0)} ms, peak memory ${peakMb} MB`);
