// `compare` through each interface, as a whole process, on two 1 GB bf16 runs, beside a plain read of them and a torch script.
import { mkdirSync } from "node:fs";
import { RunWriter } from "../goldens/run-folder/write.ts";
import { tensorFromBytes } from "../goldens/tensor/tensor.ts";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { normals } from "../test/support/runs.ts";
import { goldens, measure, plainRead, printRatios } from "./measure.ts";
import { input } from "./workspace.ts";

const [layers, rows, hidden] = [78, 528, 6144];
const blocks = Array.from({ length: layers }, (_, layer) =>
  ["attn", "mlp"].map((site) => ({ layer, site, bank: "bench", bankRows: rows })),
).flat();

async function writeRun(folder: string, noise: number) {
  const [value, error] = [normals("values"), normals("noise")];
  const floats = Float32Array.from({ length: (rows + blocks.length) * hidden }, () => value() * (1 + noise * error()));
  const bytes = new Uint8Array(
    Uint16Array.from(new Uint32Array(floats.buffer), (bits) => (bits + 0x8000) >>> 16).buffer,
  );
  mkdirSync(folder);
  const writer = new RunWriter(folder);
  for (const [at, block] of blocks.entries()) {
    const tensor = tensorFromBytes("BF16", [rows, hidden], bytes.subarray(2 * at * hidden, 2 * (at + rows) * hidden));
    await writer.addRows(
      block,
      "output",
      "case",
      Int32Array.from({ length: rows }, (_, row) => row),
      tensor,
    );
  }
  const precision = { activations: "bfloat16", weights: "bfloat16", kvCache: "bfloat16" };
  const cases = [{ name: "case", promptIds: Array(rows - 31).fill(1), promptLength: rows - 31, steps: 32 }];
  await writer.finish({
    kind: "golden",
    model: "bench",
    engine: {},
    provenance: {},
    precision,
    cases,
    blocks,
    tokenText: {},
    controls: [],
    notes: [],
  });
}

const runs = [
  await input("golden", (path) => writeRun(path, 0)),
  await input("candidate", (path) => writeRun(path, 0.003)),
];
const cli = goldens();
printRatios(
  "compare: two 1 GB bf16 runs",
  await measure([
    { name: "plain read", command: plainRead(...runs) },
    { name: "goldens compare", command: [...cli, "compare", ...runs] },
    { name: "the library", command: [process.execPath, packageFile("bench/interfaces/library.mjs"), ...runs] },
    { name: "torch", command: [python, packageFile("bench/baselines/torch_compare.py"), ...runs] },
  ]),
);
printRatios(
  "start-up",
  await measure([
    { name: "node -e 0", command: ["node", "-e", "0"] },
    { name: "goldens --help", command: [...cli, "--help"] },
    { name: "goldens compare --layer 12", command: [...cli, "compare", ...runs, "--layer", "12"] },
  ]),
);
const vitest = { command: [packageFile("node_modules/.bin/vitest"), "run"], cwd: packageFile("bench/interfaces") };
printRatios(
  "the matcher",
  await measure([
    { name: "vitest, with an empty test", ...vitest },
    { name: "toMatchGolden", ...vitest, env: { GOLDEN: runs[0]!, CANDIDATE: runs[1]! } },
  ]),
);
