// `compare` on the same rows in each format, on one 5 GB file, and on files that it must refuse.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { writeTensorFile } from "../goldens/formats/write.ts";
import { openRun } from "../goldens/open.ts";
import { RunWriter } from "../goldens/stored/write.ts";
import { concatRows } from "../goldens/tensor/concat.ts";
import { encodeValues } from "../goldens/tensor/convert.ts";
import type { Tensor } from "../goldens/tensor/tensor.ts";
import { tensorFromArray } from "../goldens/tensor/values.ts";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { badFiles } from "../test/goldens/formats/bad-files.ts";
import { measure, printRatios } from "./measure.ts";

const root = mkdtempSync(join(tmpdir(), "goldens-bench-"));
process.on("exit", () => rmSync(root, { recursive: true }));

const compare = (name: string, golden: string, candidate: string, exitCodes = [0, 3]) => ({
  name,
  command: ["node", packageFile("dist/cli.js"), "compare", golden, candidate],
  exitCodes,
});

const period = 2 ** 22;
const waves = [0, 1].map((side) =>
  encodeValues(
    "BF16",
    Float32Array.from({ length: period }, (_, at) => Math.sin(at) + side * 1e-3 * Math.cos(7 * at)),
  ),
);

/** Side 1 differs from side 0 by about one rounding. */
function activations(rows: number, width: number, side: number): Tensor {
  const wave = waves[side]!;
  const source = async (start: number, end: number) => {
    const from = start % wave.length;
    return Buffer.alloc(
      end - start,
      Buffer.concat([wave.subarray(from), wave.subarray(0, from)], Math.min(end - start, wave.length)),
    );
  };
  return { dtype: "BF16", shape: [rows, width], source };
}

interface Shape {
  layers: number;
  width: number;
  prefill: number;
  steps: number;
}

async function writeDump(folder: string, extension: string, side: number, { layers, width, prefill, steps }: Shape) {
  for (let call = 0; call <= steps; call++) {
    const positions = call ? Int32Array.of(prefill + call - 1) : Int32Array.from({ length: prefill }, (_, at) => at);
    const tensors = new Map([
      ["x", activations(positions.length, width, 0)],
      ["positions", tensorFromArray(positions)],
      ["out", activations(positions.length, width, side)],
    ]);
    for (let layer = 0; layer < layers; layer++)
      for (const site of ["attn", "mlp"])
        await writeTensorFile(join(folder, `${site}_layer${layer}_call${call}.${extension}`), tensors);
  }
}

async function writeOwn(folder: string, dump: string) {
  const [run, writer] = [await openRun(dump), new RunWriter(folder)];
  mkdirSync(folder);
  for (const id of run.blocks)
    for (const [role, rows] of Object.entries((await run.readBlock(id)).rows)) {
      const positions = Int32Array.from(rows.flatMap(({ positions }) => [...positions]));
      await writer.addRows(id, role, run.cases[0]!.name, positions, concatRows(rows.map(({ tensor }) => tensor)));
    }
  const cases = run.cases.map((facts) => ({ ...facts, steps: 0 }));
  const blank = { model: "waves", engine: {}, provenance: {}, tokenText: {}, controls: [], notes: [] };
  await writer.finish({ ...blank, kind: "golden", cases, blocks: run.blocks });
}

async function benchFolders(title: string, shape: Shape) {
  const folder = (format: string, side: number) => join(root, "folders", `${format}-${side}`);
  for (const side of [0, 1]) {
    for (const format of ["safetensors", "pt"]) await writeDump(folder(format, side), format, side, shape);
    await writeOwn(folder("stored run", side), folder("pt", side));
  }
  const formats = ["stored run", "safetensors", "pt"];
  const ours = formats.map((format) => compare(format, folder(format, 0), folder(format, 1)));
  const command = [python, packageFile("bench/baselines/torch_dumps.py"), folder("pt", 0), folder("pt", 1)];
  printRatios(title, [...(await measure(ours, 3)), ...(await measure([{ name: "torch.load", command }], 1))]);
  rmSync(join(root, "folders"), { recursive: true });
}

async function benchLargeFile() {
  const path = join(root, "large.pt");
  const tensors = { large: activations(420_000, 6144, 0), last: activations(1, 6144, 0) };
  await writeTensorFile(path, new Map(Object.entries(tensors)));
  const read = { name: "read the bytes", command: ["node", packageFile("bench/baselines/read.mjs"), path, path] };
  printRatios("A 5.2 GB .pt file against itself", await measure([read, compare("compare", path, path)], 2));
  rmSync(path);
}

async function benchRefusals() {
  const contenders = badFiles.map(([name, make]) => {
    writeFileSync(join(root, name), make());
    return compare(name, join(root, name), join(root, name), [2]);
  });
  const [bare, ...refusals] = await measure([{ name: "node -e 0", command: ["node", "-e", "0"] }, ...contenders], 2);
  const worst = (["wall", "peakMb"] as const).map((key) => refusals.toSorted((a, b) => b[key] - a[key])[0]!);
  printRatios(`The slowest and the largest of ${refusals.length} refusals`, [bare!, ...worst]);
}

await benchFolders("624 files of GLM-5.2's width, 1 GB a side", { layers: 78, width: 6144, prefill: 256, steps: 3 });
await benchFolders("9,984 files of one row, 245 MB a side", { layers: 78, width: 6144, prefill: 2, steps: 63 });
await benchLargeFile();
await benchRefusals();
