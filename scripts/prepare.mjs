// Builds the package, also in a fresh clone. Stdout is left to `npm pack`, whose caller reads the file's name there.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

const run = (...command) => execFileSync(command[0], command.slice(1), { stdio: ["ignore", 2, 2] });

if (!existsSync("node_modules/esbuild")) run("npm", "ci", "--ignore-scripts", "--include=dev", "--global=false");
run("node", "scripts/build.mjs", "--release");
