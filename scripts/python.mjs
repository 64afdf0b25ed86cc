// Runs the Python that `npm run setup` installed.
import { spawnSync } from "node:child_process";
import { python } from "./environment.mjs";

process.exitCode = spawnSync(python, process.argv.slice(2), { stdio: "inherit" }).status ?? 1;
