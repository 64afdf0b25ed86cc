// Installs what the tests, the demo and the benchmarks need. Each step does nothing once it is done.
import { execFileSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";

const run = (...command) => execFileSync(command[0], command.slice(1), { stdio: "inherit" });

if (!existsSync("node_modules/.package-lock.json")) run("npm", "ci", "--ignore-scripts");
run("node", "scripts/build.mjs", "--release");
const steps =
  process.argv.length > 2 ? process.argv.slice(2).map((name) => `${name}.mjs`) : readdirSync("scripts/setup");
for (const step of steps) await import(`./setup/${step}`);
