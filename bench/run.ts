// Runs every benchmark, or those named: `npm run bench -- compare kernel`.
import { readdirSync } from "node:fs";
import { execa } from "execa";
import { packageFile } from "../harness/package.ts";

const suffix = ".bench.ts";
const known = readdirSync(packageFile("bench"))
  .filter((file) => file.endsWith(suffix))
  .map((file) => file.slice(0, -suffix.length));
const named = process.argv.slice(2);
const unknown = named.filter((name) => !known.includes(name));
if (unknown.length > 0) {
  console.error(`no benchmark is named ${unknown.join(", ")}; choose from ${known.join(", ")}`);
  process.exit(2);
}

for (const name of named.length > 0 ? named : known) {
  console.log(`\n== ${name}`);
  const options = { cwd: packageFile(""), preferLocal: true, stdio: "inherit", reject: false } as const;
  const { failed } = await execa("tsx", [`bench/${name}${suffix}`], options);
  if (failed) process.exitCode = 1;
}
