import { cpSync, existsSync, readdirSync, readFileSync, watch } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { packageFile } from "../../../harness/package.ts";
import { scratch } from "../../support/folders.ts";
import { makeRun, wholeManifest } from "../stores/runs.ts";

/** For each command. */
const kills = Number(process.env.GOLDENS_KILLS ?? 6);

/** Runs `command(folder)` in fresh folders until it has been killed often enough, each time after its first write. */
async function killRepeatedly(prepare, command, check) {
  const moments = fc.sample(fc.noBias(fc.nat(1000)), { seed: 7, numRuns: 20 * kills });
  let [killed, span] = [0, undefined];
  for (let round = 0; killed < kills; round++) {
    const folder = scratch();
    prepare(folder);
    let start = 0;
    const watcher = watch(folder).once("change", () => {
      start = performance.now();
      if (span) setTimeout(() => child.kill("SIGKILL"), (span * moments[round]) / 1000);
    });
    const child = execa("node", command(folder), { reject: false });
    const { signal, exitCode, stderr } = await child;
    watcher.close();
    if (signal) killed++;
    else [span] = [performance.now() - start, expect(exitCode, stderr).toBe(0)];
    await check(folder, Boolean(signal));
  }
}

test("killing the writing of a run leaves the old run or the new one, and the next write clears up", async () => {
  const program = join(scratch(), "write-run.mjs");
  await build({
    entryPoints: [join(import.meta.dirname, "write-run.mjs")],
    outfile: program,
    bundle: true,
    format: "esm",
    platform: "node",
    banner: { js: 'import { createRequire } from "node:module"; const require = createRequire(import.meta.url);' },
  });
  const [older, newer] = [await makeRun(0, { layers: 12 }), await makeRun(1, { layers: 12 })];
  const modelIn = async (folder) => JSON.parse(await wholeManifest(folder)).model;
  const command = (folder) => [program, newer, join(folder, "run")];
  await killRepeatedly(
    (folder) => cpSync(older, join(folder, "run"), { recursive: true }),
    command,
    async (folder, killed) => {
      const runs = readdirSync(folder).filter(
        (name) => existsSync(join(folder, name, "manifest.json")) && !name.startsWith("."),
      );
      expect(await Promise.all(runs.map((name) => modelIn(join(folder, name))))).toContain("model-0");
      if (killed) await execa("node", command(folder));
      expect(await modelIn(join(folder, "run"))).toBe("model-1");
      expect(readdirSync(folder).filter((name) => name.startsWith("."))).toEqual([]);
    },
  );
});

test("killing an export leaves the old file or the new one", async () => {
  const command = (layer) => (folder) => [
    packageFile("dist/cli.js"),
    "export",
    packageFile("examples/runs/golden"),
    "--layer",
    layer,
    "--out",
    join(folder, "repro.npz"),
  ];
  const exported = async (layer) => {
    const folder = scratch();
    await execa("node", command(layer)(folder));
    return join(folder, "repro.npz");
  };
  const both = [await exported("1"), await exported("0-13")];
  await killRepeatedly(
    (folder) => cpSync(both[0], join(folder, "repro.npz")),
    command("0-13"),
    (folder) =>
      expect(both.some((path) => readFileSync(path).equals(readFileSync(join(folder, "repro.npz"))))).toBe(true),
  );
});
