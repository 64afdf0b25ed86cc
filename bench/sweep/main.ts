// Replays every healthy and faulty port of the catalog on real engines, and scores the verdicts beside other rules'.
// Usage: npm run sweep -- [PATTERN] [--gpu | --blind 1|2|3 | --zoo FOLDER] [--exports]. Runs are kept in .goldens/sweep, or GOLDENS_SWEEP, and reused.
import { readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join, resolve } from "node:path";
import { isDeepStrictEqual, parseArgs } from "node:util";
import pMap from "p-map";
import { compare } from "../../api/compare.ts";
import { openRun } from "../../goldens/open.ts";
import { messageOf } from "../../harness/errors.ts";
import { someOf } from "../../harness/format.ts";
import { closestSentence, evidenceSentence } from "../../report/sentences.ts";
import { table } from "../../report/terminal/table.ts";
import { faultyPorts, healthyPorts } from "../../test/support/sweep/catalog.ts";
import { gpuPorts } from "../../test/support/sweep/gpu.ts";
import { blamed, isIdentical, sweepIn } from "../../test/support/sweep/run.ts";
import { unseenFaultyPorts, unseenHealthyPorts } from "../../test/support/sweep/unseen.ts";
import * as second from "../../test/support/sweep/unseen-2.ts";
import * as third from "../../test/support/sweep/unseen-3.ts";
import { sweepExports } from "./exports.ts";
import { applyRules } from "./rules.ts";

const options = {
  gpu: { type: "boolean" },
  blind: { type: "string" },
  zoo: { type: "string" },
  exports: { type: "boolean" },
} as const;
const { values, positionals } = parseArgs({ options, allowPositionals: true });
const { replay, modelOf } = sweepIn(resolve(process.env.GOLDENS_SWEEP ?? ".goldens/sweep"));
const blindSets = {
  1: [...unseenHealthyPorts, ...unseenFaultyPorts],
  2: [...second.healthyPorts, ...second.faultyPorts],
  3: [...third.healthyPorts, ...third.faultyPorts],
};
const known = values.gpu ? gpuPorts : [...healthyPorts, ...faultyPorts];
const catalog = values.blind ? blindSets[values.blind] : known;
const ports = (values.zoo ? zooPorts(values.zoo) : catalog).filter(({ golden, name }) =>
  new RegExp(positionals[0] ?? "").test(`${golden}.${name}`),
);

if (values.exports) process.exit((await sweepExports(ports, { replay, modelOf })) ? 0 : 1);

function zooPorts(folder) {
  const truths = Object.entries(JSON.parse(readFileSync(join(folder, "truth.json"), "utf8")));
  return ["pinned", "free"].flatMap((mode) =>
    truths.map(([name, truth]) => ({
      golden: mode,
      name,
      blames: truth && [`layer ${truth.layer} ${truth.site}`],
      dumps: { golden: join(folder, "golden"), candidate: join(folder, mode, name) },
    })),
  );
}

/** Judges one layer by itself: the origin's, or else the fourth. Its limits must be the same, and so must its verdict. */
async function differsAlone({ golden, candidate, origin, blocks, findings }) {
  const layer = origin?.layer ?? 3;
  const alone = await compare({ golden: golden.location, candidate: candidate.location, layers: [layer] });
  const limitsOf = (all) =>
    all
      .filter((block) => block.layer === layer)
      .map(({ arrival, output, copies, choices }) => [
        arrival?.limit,
        output.limit,
        output.rowLimit,
        copies?.limit,
        choices?.limit,
      ]);
  if (!isDeepStrictEqual(limitsOf(alone.blocks), limitsOf(blocks))) return "other limits alone";
  // It takes other layers to tell lost precision from 8-bit kernels that nothing declares.
  const tookOthers =
    /layers/.test(`${findings[0]?.evidence?.measure} ${findings[0]?.evidence?.limit.source}`) ||
    /--declare/.test(alone.next.join());
  const isRight = origin ? alone.verdict === "fail" || tookOthers : alone.verdict !== "fail";
  return isRight ? undefined : `${alone.verdict} alone`;
}

async function score(port) {
  const result = await (port.dumps ? compare(port.dumps) : replay(port));
  const [first] = result.findings;
  // A fault that layers share may be too small to see in some of the later ones.
  const places = blamed(result);
  const located = port.origin
    ? places[0] === port.origin && places.every((place) => port.blames.includes(place))
    : isDeepStrictEqual(places, port.blames);
  const others = await applyRules(await openRun(result.golden.location), await openRun(result.candidate.location));
  const alarmed = port.dumps ? result.verdict === "fail" : result.verdict !== "pass";
  const alone = port.dumps ? undefined : await differsAlone(result);
  return {
    good: !alone && (port.blames ? located && (port.says?.test(first.message) ?? true) : !alarmed),
    alone,
    different: !isIdentical(result),
    blames: { goldens: located ? port.blames[0] : alarmed ? "something else" : undefined, ...others },
    text: first
      ? `${result.verdict} ${someOf(places)}: ${first.message}; ${evidenceSentence(first) ?? ""}`
      : `${result.verdict} ${closestSentence(result)}`,
  };
}

const scores = await pMap(
  ports,
  async (port) => {
    const scored = await score(port).catch((error) => ({
      good: false,
      blames: { goldens: "an error" },
      text: messageOf(error),
    }));
    console.log(
      `${scored.good ? "ok   " : "WRONG"} ${`${port.golden}.${port.name}`.padEnd(40)} ${scored.alone ?? ""} ${scored.text}`,
    );
    return { ...scored, truth: port.blames?.[0] };
  },
  { concurrency: Math.min(4, availableParallelism()) },
);

const [healthy, faulty] = [scores.filter(({ truth }) => !truth), scores.filter(({ truth }) => truth)];
const rows = [...new Set(scores.flatMap(({ blames }) => Object.keys(blames)))].map((rule) => [
  rule,
  healthy.filter(({ blames }) => blames[rule]).length,
  faulty.filter(({ blames, truth }) => blames[rule] === truth).length,
]);
const header = ["rule", `false alarms of ${healthy.length}`, `located of ${faulty.length}`];
console.log(["", ...table(rows, { header, numeric: [1, 2] })].join("\n"));
console.log(
  `${healthy.filter(({ different }) => different).length} healthy ports are not bit-identical to their golden`,
);
process.exitCode = scores.every(({ good }) => good) ? 0 : 1;
