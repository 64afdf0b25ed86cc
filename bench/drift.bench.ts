// How well `drift` tells changes from noise, and what a long history costs beside reading it.
import { existsSync } from "node:fs";
import { packageFile } from "../harness/package.ts";
import { eventfulHistory, storeHistory } from "../test/nightly/drift/history.ts";
import { onsets, seededScores, turingScore } from "../test/nightly/drift/series.ts";
import { goldens, measure, printRatios } from "./measure.ts";
import { inWorkspace, remove } from "./workspace.ts";

for (const count of [60, 2000]) {
  console.log(`\nalarms in ${count} seeded series of each kind, by the length of the history`);
  console.table(Object.fromEntries([10, 30, 60, 100, 365].map((length) => [length, seededScores(count, length)])));
}

const real = packageFile("../shared/corpus/series");
if (existsSync(real))
  console.log(
    `Turing series, F1: ${turingScore(real, onsets).toFixed(3)} (never alarming: ${turingScore(real, () => []).toFixed(3)})`,
  );
else console.log("Turing series: skipped, since the corpus is absent");

const parseOnly = `const fs = require("fs"), folder = process.argv[1] + "/vllm-project/vllm/main/results/";
for (const name of fs.readdirSync(folder)) JSON.parse(fs.readFileSync(folder + name, "utf8"));`;
for (const nights of [365, 3650]) {
  const store = storeHistory(inWorkspace(`${nights}-nights`), eventfulHistory(nights, 78));
  const drift = goldens("drift", "--store", store);
  const reports = ["--html", "/dev/null", "--markdown", "/dev/null"];
  const contenders = [
    { name: "read and parse", command: ["node", "-e", parseOnly, store] },
    { name: "drift", command: drift, exitCodes: [1] },
    { name: "drift, with HTML and Markdown", command: [...drift, ...reports], exitCodes: [1] },
  ];
  printRatios(`${nights} results of 156 blocks, each with two errors`, await measure(contenders, 3));
  remove(store);
}
