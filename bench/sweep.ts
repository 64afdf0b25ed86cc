// Replays every healthy and faulty port of the catalog on real engines, and scores the verdicts.
// Usage: npm run sweep [-- PATTERN] [--gpu]. With --gpu it runs the ports that need an NVIDIA GPU with fp8 instead.
// Runs are kept in .goldens/sweep, or GOLDENS_SWEEP, and reused.
import { availableParallelism } from "node:os";
import { isDeepStrictEqual, parseArgs } from "node:util";
import pMap from "p-map";
import { messageOf } from "../harness/errors.ts";
import { closestSentence, evidenceSentence } from "../report/sentences.ts";
import { faultyPorts, gpuFaultyPorts, gpuHealthyPorts, healthyPorts } from "../test/support/sweep/catalog.ts";
import { blamed, isIdentical, sweepIn } from "../test/support/sweep/run.ts";

const { values, positionals } = parseArgs({ options: { gpu: { type: "boolean" } }, allowPositionals: true });
const pattern = new RegExp(positionals[0] ?? "");
const { replay } = sweepIn(process.env.GOLDENS_SWEEP ?? ".goldens/sweep");
const ports = (values.gpu ? [...gpuHealthyPorts, ...gpuFaultyPorts] : [...healthyPorts, ...faultyPorts]).filter(
  ({ golden, name }) => pattern.test(`${golden}.${name}`),
);

async function score(port) {
  const result = await replay(port);
  const [first] = result.findings;
  const text = first ? `${first.place}: ${first.message}; ${evidenceSentence(first) ?? ""}` : closestSentence(result);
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
  { concurrency: Math.min(4, availableParallelism()) },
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
