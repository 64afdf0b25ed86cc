// The measuring kernel alone, as a whole process, on each dtype and on awkward shapes.

import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { measure, plainRead, printRatios } from "./measure.ts";
import { inWorkspace, remove } from "./workspace.ts";

const workloads = [
  { dtype: "bfloat16", files: 156, rows: 528, width: 6144 },
  { dtype: "float16", files: 156, rows: 528, width: 6144 },
  { dtype: "float32", files: 156, rows: 264, width: 6144 },
  { dtype: "float8_e4m3fn", files: 156, rows: 1056, width: 6144 },
  { dtype: "float64", files: 156, rows: 132, width: 6144 },
  { dtype: "float32", files: 156, rows: 8000, width: 8 },
  { dtype: "bfloat16", files: 10_000, rows: 1, width: 6144 },
  { dtype: "bfloat16", files: 2, rows: 64, width: 6144 },
];

// The kernel finds its files from one folder below the package's root.
const program = packageFile("dist/bench-kernel.mjs");
await build({
  entryPoints: [packageFile("bench/kernel/measure-folders.ts")],
  outfile: program,
  bundle: true,
  format: "esm",
  platform: "node",
  packages: "external",
});

for (const { dtype, files, rows, width } of workloads) {
  const folder = inWorkspace(dtype);
  await execa(python, [packageFile("bench/kernel/make_runs.py"), folder, dtype, ...[files, rows, width].map(String)]);
  const runs = [join(folder, "golden"), join(folder, "candidate")];
  const timings = await measure(
    [
      { name: "plain read", command: plainRead(...runs) },
      { name: "kernel", command: ["node", program, ...runs] },
      { name: "torch", command: [python, packageFile("bench/baselines/torch_compare.py"), ...runs] },
    ],
    3,
  );
  const [ours, theirs] = timings.slice(1).map(({ stdout }) => JSON.parse(stdout));
  for (const key in ours)
    if (!(Math.abs(ours[key] / theirs[key] - 1) < 1e-5)) throw new Error(`the kernel and torch disagree on ${key}`);
  printRatios(`${dtype}: ${files} files of ${rows} x ${width} a side`, timings);
  console.log(`  torch spent ${theirs.secondsAfterImport.toFixed(3)} s after its imports`);
  remove(folder);
}
remove(program);
