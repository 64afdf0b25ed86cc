// The quick tier: the tests of the judge, the readers and the reports that need only `npm ci`.
import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { defineConfig } from "vitest/config";
import full from "./vitest.config.ts";

const folders = ["compare", "goldens", "report", "schemas"];
/** The first two wait on many processes. The damage test, with fewer pairs, stands for the account's other tests. */
const slow = /\/(stores\/|kills\.|account\/(?!damage))/;
/** All that `npm run setup` installs is reached through one of these. */
const installed = /scripts\/environment\.mjs|playwright|"python3?"/;

function needsSetup(file: string): boolean {
  const source = readFileSync(file, "utf8");
  const imports = [...source.matchAll(/from "(\..*)"/g)].map(([, path]) => join(dirname(file), path!));
  return installed.test(source) || imports.filter((path) => path.startsWith("test/")).some(needsSetup);
}

const include = folders
  .flatMap((folder) => readdirSync(`test/${folder}`, { recursive: true }).map((file) => `test/${folder}/${file}`))
  .filter((file) => file.endsWith(".test.ts") && !slow.test(file) && !needsSetup(file));

export default defineConfig({ test: { ...full.test, include, env: { ...full.test?.env, GOLDENS_PAIRS: "5" } } });
