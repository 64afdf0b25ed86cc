// Replays every healthy and faulty port of the catalog on real engines, and scores the verdicts.
// Usage: npm run sweep [-- PATTERN]. Runs are kept in .goldens/sweep, or GOLDENS_SWEEP, and reused.
import { isDeepStrictEqual } from "node:util";
import pMap from "p-map";
import { messageOf } from "../harness/errors.ts";
import { faultyPorts, healthyPorts } from "../test/support/sweep/catalog.ts";
import { blamed, isIdentical, sweepIn } from "../test/support/sweep/run.ts";

const pattern = new RegExp(process.argv[2] ?? "");
const { replay } = sweepIn(process.env.GOLDENS_SWEEP ?? ".goldens/sweep");
const ports = [...healthyPorts, ...faultyPorts].filter(({ golden, name }) => pattern.test(`${golden}.${name}`));

async function score(port) {
  const result = await replay(port);
  const [first] = result.findings;
  const text = first ? `${blamed(result).join(", ")}: ${first.message}` : result.summary;
  if (!port.blames) return { healthy: true, good: result.verdict === "pass", different: !isIdentical(result), text };
  const located = isDeepStrictEqual(blamed(result), port.blames);
  return { healthy: false, located, good: located && port.says.test(first.message), text };
}

const scores = await pMap(
  ports,
  async (port) => {
    const scored = await score(port).catch((error) => ({ healthy: !port.blames, good: false, text: messageOf(error) }));
    console.log(`${scored.good ? "ok   " : "WRONG"} ${`${port.golden}.${port.name}`.padEnd(40)} ${scored.text}`);
    return scored;
  },
  { concurrency: 2 },
);
const tally = (healthy, field) =>
  scores.filter((scored) => scored.healthy === healthy && (!field || scored[field])).length;
console.log(
  `\nhealthy: ${tally(true, "good")} of ${tally(true)} pass; ${tally(true, "different")} are not bit-identical`,
);
console.log(
  `faulty: ${tally(false, "located")} of ${tally(false)} located; ${tally(false, "good")} also described as expected`,
);
process.exitCode = scores.every(({ good }) => good) ? 0 : 1;
