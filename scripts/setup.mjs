// Installs what the tests, the demo and the benchmarks need. Each step does nothing once it is done.
import { readdirSync } from "node:fs";
import "./prepare.mjs";

const steps =
  process.argv.length > 2 ? process.argv.slice(2).map((name) => `${name}.mjs`) : readdirSync("scripts/setup");
for (const step of steps) await import(`./setup/${step}`);
