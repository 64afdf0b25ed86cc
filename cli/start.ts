#!/usr/bin/env node
// Runs the bundle of `main.ts` from cached bytecode, which saves a third of a small comparison's time.
// Node 20 has no `module.enableCompileCache`.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { Script } from "node:vm";
import { packageFile } from "../harness/package.ts";

const cache = packageFile(`dist/main-${process.version}-${process.arch}.bytecode`);
const cachedData = existsSync(cache) ? readFileSync(cache) : undefined;
const source = `(require, __dirname) => {${readFileSync(packageFile("dist/main.js"), "utf8")}\n}`;
// The bytecode keeps this name, so it must not be a path of the machine that built it.
const script = new Script(source, { filename: "goldens/dist/main.js", cachedData });
if (!cachedData)
  process.on("exit", () => {
    try {
      writeFileSync(`${cache}.${process.pid}`, script.createCachedData());
      renameSync(`${cache}.${process.pid}`, cache);
    } catch {
      // A read-only installation only starts more slowly.
    }
  });
script.runInThisContext()(require, __dirname);
