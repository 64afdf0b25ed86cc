// Times `goldens trace` on a 62 MB trace against a plain read and Python's json.load,
// on copies of it up to 1 GB, and on several ranks.
import { copyFileSync, createWriteStream, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { gunzipSync } from "node:zlib";
import { packageFile } from "../harness/package.ts";
import { python } from "../scripts/environment.mjs";
import { measure, plainRead, printRatios } from "./measure.ts";
import { inWorkspace } from "./workspace.ts";

const gzipped = packageFile("../shared/corpus/traces/xdit-sd35-mi300x.trace.json.gz");
const goldens = (name: string, ...args: string[]) => ({
  name,
  command: ["node", packageFile("dist/cli.js"), "trace", ...args],
});
const read = (path: string) => ({
  name: "plain read",
  command: plainRead(path),
});
const load = (name: string, opener: string, path: string) => ({
  name,
  command: [python, "-I", "-S", "-c", `import gzip, json, sys; json.load(${opener}(sys.argv[1], "rb"))`, path],
});

/** The trace played `copies` times in a row, with new times, correlation ids and object addresses each time. */
function* repeated(events: { ts?: number; name?: string; args?: { correlation?: number } }[], copies: number) {
  for (let copy = 0; copy < copies; copy++) {
    const moved = events.map(({ ts = 0, name, args, ...event }) => ({
      ...event,
      name: name?.replace(" at 0x", ` at 0x${copy}`),
      ts: ts + copy * 1_400_000,
      args: args?.correlation ? { ...args, correlation: args.correlation + copy * 1e7 } : args,
    }));
    yield `${copy === 0 ? '{"traceEvents":[' : ","}${JSON.stringify(moved).slice(1, -1)}`;
  }
  yield "]}";
}

async function run(folder: string): Promise<void> {
  const plain = join(folder, "plain.json");
  writeFileSync(plain, gunzipSync(readFileSync(gzipped)));
  const contenders = [
    read(plain),
    load("json.load, plain", "open", plain),
    goldens("goldens trace, plain", plain),
    load("json.load, gzipped", "gzip.open", gzipped),
    goldens("goldens trace, gzipped", gzipped),
    { name: "gzip -t", command: ["gzip", "-t", gzipped] },
  ];
  printRatios("A 62 MB trace", await measure(contenders));

  const ranks = join(folder, "ranks");
  mkdirSync(ranks);
  for (let rank = 0; rank < 8; rank++) copyFileSync(plain, join(ranks, `TP-${rank}.trace.json`));
  printRatios(
    "Eight ranks of 62 MB",
    await measure([read(ranks), goldens("one", ranks), goldens("all", ranks, "--all-ranks")], 3),
  );
  rmSync(ranks, { recursive: true });

  const { traceEvents } = JSON.parse(readFileSync(plain, "utf8"));
  for (const copies of [5, 10, 20]) {
    const path = join(folder, `${copies}.json`);
    await pipeline(repeated(traceEvents, copies), createWriteStream(path));
    printRatios(`${copies} copies in one file`, await measure([read(path), goldens("goldens trace", path)], 3));
    rmSync(path);
  }
}

if (existsSync(gzipped)) await run(inWorkspace());
else console.log("\nSkipped the trace benchmark: the trace corpus is not beside the checkout.");
