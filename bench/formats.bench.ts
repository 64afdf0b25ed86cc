// `compare` on dumps and large files in each format, layout and dtype, and on files that it must refuse.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { openRun } from "../goldens/open.ts";
import { RunWriter } from "../goldens/run-folder/write.ts";
import { concatRows } from "../goldens/tensor/concat.ts";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { badFiles } from "../test/goldens/formats/bad-files.ts";
import { type Contender, goldens, measure, plainRead, printRatios } from "./measure.ts";
import { discard, input, inWorkspace, isWanted } from "./workspace.ts";

const sidesOf = (folder: string) => [join(folder, "0"), join(folder, "1")];
const compare = (name: string, paths: string[], exitCodes = [0]) => ({
  name,
  command: goldens("compare", ...paths),
  exitCodes,
});

async function writeOwn(folder: string, dump: string) {
  const [run, writer] = [await openRun(dump), new RunWriter(folder)];
  mkdirSync(folder, { recursive: true });
  for (const id of run.blocks)
    for (const [role, rows] of Object.entries((await run.readBlock(id)).rows)) {
      const positions = Int32Array.from(rows.flatMap(({ positions }) => [...positions]));
      await writer.addRows(id, role, run.cases[0]!.name, positions, concatRows(rows.map(({ tensor }) => tensor)));
    }
  const cases = run.cases.map((facts) => ({ ...facts, steps: 0 }));
  const blank = { model: "waves", engine: {}, provenance: {}, tokenText: {}, controls: [], notes: [] };
  await writer.finish({ ...blank, kind: "golden", cases, blocks: run.blocks });
}

const inflate = `
import pathlib, sys, zipfile
for folder in sys.argv[1:]:
    for path in pathlib.Path(folder).iterdir():
        zipfile.ZipFile(path).testzip()
`;

/** `kind` and `form` name a case of `formats/make_files.py`. */
async function benchFiles(kind: string, about: string, form: string) {
  const title = `${kind} ${form}: ${about}`;
  if (!isWanted(title)) return;
  const make = (path: string) => execa(python, [packageFile("bench/formats/make_files.py"), `${kind} ${form}`, path]);
  const made = [await input(`${kind}-${form}`, make)];
  const sides = sidesOf(made[0]!);
  const contenders: Contender[] = [{ name: "plain read", command: plainRead(...sides) }, compare("compare", sides)];
  const rivals: Contender[] = [];
  if (form === "deflated.npz") rivals.push({ name: "inflating alone", command: [python, "-c", inflate, ...sides] });
  if (form === "pt" && (kind === "prefill" || kind === "decode")) {
    const storeBoth = async (folder: string) => {
      for (const [side, path] of sidesOf(folder).entries()) await writeOwn(path, sides[side]!);
    };
    made.push(await input(`${kind}-stored`, storeBoth));
    contenders.push(compare("the same as stored runs", sidesOf(made[1]!)));
  }
  if (["prefill pt", "decode pt", "large pt", "large transposed", "large sliced"].includes(`${kind} ${form}`))
    rivals.push({ name: "torch.load", command: [python, packageFile("bench/baselines/torch_dumps.py"), ...sides] });
  printRatios(title, [...(await measure(contenders, kind === "long-decode" ? 2 : 3)), ...(await measure(rivals, 1))]);
  made.forEach(discard);
}

async function benchRefusals() {
  if (!isWanted("refusals")) return;
  const contenders = badFiles.map(([name, make]) => {
    writeFileSync(inWorkspace(name), make());
    return compare(name, [inWorkspace(name), inWorkspace(name)], [2]);
  });
  const [bare, ...refusals] = await measure([{ name: "node -e 0", command: ["node", "-e", "0"] }, ...contenders], 2);
  const worst = (["wall", "peakMb"] as const).map((key) => refusals.toSorted((a, b) => b[key] - a[key])[0]!);
  printRatios(`The slowest and the largest of ${refusals.length} refusals`, [bare!, ...worst]);
}

const containers = ["pt", "legacy.pt", "safetensors", "npz", "deflated.npz", "npy"];
const layouts = ["transposed", "sliced", "every-other", "heads-first", "fortran", "big-endian"];
const dtypes = ["float64", "int64", "int32", "int16", "uint8", "bool", "float8_e4m3fnuz"];

for (const form of ["pt", "safetensors"]) await benchFiles("prefill", "624 files, 1 GB a side", form);
for (const form of [...containers, "sglang"]) await benchFiles("decode", "9,984 files of one row", form);
await benchFiles("ranks", "partial sums of 4 ranks, 0.5 GB a side", "sglang-tp4");
await benchFiles("long-decode", "99,840 files of one narrow row", "pt");
for (const form of [...containers, ...layouts, ...dtypes]) await benchFiles("large", "0.5 GB a side", form);
await benchFiles("huge", "5.4 GB a side", "pt");
await benchRefusals();
