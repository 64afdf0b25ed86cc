// Bundles the command line and the library into dist/. `--release` starts clean and adds the type declarations.
import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { build } from "esbuild";
import { $ } from "execa";

const release = process.argv.includes("--release");
const run = $({ preferLocal: true, stdio: "inherit" });
// These load only for the jobs that need them. Loading the others file by file would double the start-up time.
const external = ["@aws-sdk/*", "@huggingface/hub", "msgpackr", "proper-lockfile", "vitest"];
const assembled = {
  kernel: "compare/kernel/assembly/index.ts",
  trace: "profile/trace/assembly/scan.ts",
  tensor: "goldens/tensor/assembly/index.ts",
  attention: "compare/attention/assembly/index.ts",
  logprobs: "goldens/logprobs/assembly/scan.ts",
};

if (release) rmSync("dist", { recursive: true, force: true });
const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
for (const [name, entry] of Object.entries(assembled)) {
  const sources = [dirname(entry), "harness/assembly"].flatMap((own) =>
    readdirSync(own).map((file) => join(own, file)),
  );
  if (sources.some((source) => changedAt(source) >= changedAt(`dist/${name}.wasm`)))
    await run`asc ${entry} -o dist/${name}.wasm --optimizeLevel 3 --enable simd --runtime stub --noAssert --use abort=`;
}
const common = {
  outdir: "dist",
  bundle: true,
  platform: "node",
  target: "node20",
  external,
  logLevel: "warning",
};
await build({
  ...common,
  entryPoints: { index: "api/index.ts", vitest: "api/vitest.ts" },
  outExtension: { ".js": ".mjs" },
  format: "esm",
  splitting: true,
  banner: {
    js: 'import { createRequire as makeRequire } from "node:module"; const require = makeRequire(import.meta.url);',
  },
});
// Processes and threads start sooner from CommonJS.
const { metafile } = await build({
  ...common,
  metafile: true,
  entryPoints: {
    cli: "cli/start.ts",
    main: "cli/main.ts",
    "crc-worker": "goldens/run-folder/crc-worker.ts",
    "kernel-worker": "compare/kernel/worker.ts",
    "trace-worker": "profile/trace/worker.ts",
  },
  format: "cjs",
  // Tagged templates would keep their text unescaped, and V8 reads a file that is all ASCII several times as fast.
  supported: { "dynamic-import": false, "template-literal": false },
  minify: true,
  sourcemap: true,
  sourcesContent: false,
  legalComments: "none",
  define: { "import.meta.dirname": "__dirname" },
});
writeFileSync("dist/package.json", '{ "type": "commonjs" }\n');
const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /.*node_modules\/(@.*?\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const licenceOf = (folder) => {
  const file = readdirSync(folder).find((own) => /^licen[cs]e/i.test(own));
  return `${folder.split("node_modules/").at(-1)}\n\n${readFileSync(`${folder}/${file}`, "utf8")}`;
};
writeFileSync("dist/BUNDLED-LICENSES.txt", [...bundled].map(licenceOf).join("\n\n"));
if (release) {
  await run`tsc --declaration --emitDeclarationOnly --outDir dist/types`;
  writeFileSync("dist/types/package.json", '{ "type": "module" }\n');
}
