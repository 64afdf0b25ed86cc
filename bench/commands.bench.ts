// `inspect`, `verify`, `export`, `pull` and `promote` between folders, on a golden of GLM-5.2's shape and on a small one.
import { cpSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readManifest } from "../goldens/run-folder/read-manifest.ts";
import { writeManifest } from "../goldens/run-folder/write.ts";
import { packageFile } from "../harness/package.ts";
import { glmRun } from "./glm/runs.ts";
import { type Contender, goldens, measure, printRatios } from "./measure.ts";
import { input, inWorkspace, isWanted, remove } from "./workspace.ts";

const golden = await glmRun("golden");
const older = await input("glm-older", async (folder) => {
  cpSync(golden, folder, { recursive: true });
  await writeManifest(folder, { ...(await readManifest(golden)), notes: ["older"] });
});
const small = packageFile("examples/runs/golden");
const scratch = inWorkspace("out");
const out = (name: string) => join(scratch, name);

const shell = (script: string, ...args: string[]) => ["sh", "-c", script, "sh", ...args];
const bare = { name: "node -e 0", command: [process.execPath, "-e", "0"] };
const files = readdirSync(golden).map((name) => join(golden, name));
const hash = { name: "openssl sha256", command: ["openssl", "sha256", ...files] };

async function group(title: string, contenders: Contender[], rounds = 3) {
  if (!isWanted(title)) return;
  const clear = () => remove(scratch);
  const fresh = contenders.map((contender) => ({ before: clear, ...contender }));
  printRatios(title, await measure(fresh, rounds));
}

await group("Commands that read little", [
  bare,
  { name: "inspect", command: goldens("inspect", golden) },
  { name: "inspect --layer 12", command: goldens("inspect", golden, "--layer", "12") },
  { name: "inspect, small", command: goldens("inspect", small) },
  { name: "verify, small", command: goldens("verify", small) },
  { name: "export, small", command: goldens("export", small, "--layer", "1", "--out", out("small.pt")) },
  { name: "pull, small", command: goldens("pull", small, out("small")) },
]);

await group("verify, 478 MB", [
  hash,
  { name: "sha256sum", command: ["sha256sum", ...files] },
  { name: "verify", command: goldens("verify", golden) },
]);

for (const [name, layers] of [
  ["repro.safetensors", "12"],
  ["repro.pt", "12"],
  ["repro.npz", "12"],
  ["repro.npy", "12"],
  ["repro/", "12"],
  ["repro.safetensors", "10-19"],
] as const) {
  const title = `export --layer ${layers} --site attn --out ${name}`;
  if (!isWanted(title)) continue;
  const exportTo = (folder: string) =>
    goldens("export", golden, "--layer", layers, "--site", "attn", "--out", join(folder, name));
  const written = inWorkspace("written");
  remove(written);
  await measure([{ name: title, command: exportTo(written) }], 1);
  await group(title, [
    { name: "cp of what it writes", command: ["cp", "-r", "--reflink=never", written, scratch] },
    { name: "export", command: exportTo(scratch) },
  ]);
  remove(written);
}

await group("pull and promote, 478 MB", [
  { name: "openssl sha256, then cp", command: shell('openssl sha256 "$1"/* && cp -r "$1" "$2"', golden, scratch) },
  { name: "pull", command: goldens("pull", golden, out("run")) },
  { name: "promote, as the first golden", command: goldens("promote", golden, out("run")) },
  {
    name: "promote, over another",
    command: goldens("promote", golden, out("run")),
    before: () => {
      remove(scratch);
      cpSync(older, out("run"), { recursive: true });
    },
  },
  { name: "compare, for scale", command: goldens("compare", older, golden) },
]);
remove(scratch);
