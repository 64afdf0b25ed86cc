import fc from "fast-check";
import { expect, test } from "vitest";
import { toSpans } from "../../../capture/passes/schedule.ts";
import { BatchLog } from "../../../capture/suites/batches.ts";
import { builtinSuite } from "../../../capture/suites/builtin.ts";
import { inWaves } from "../../../capture/suites/waves.ts";

const group = builtinSuite("default", { longest: 32736, chunk: 2048, indexTopk: 2048 })
  .filter(({ group }) => group)
  .map(({ tokens = 45, ...spec }) => ({ ...spec, promptLength: tokens, steps: 32 }));
const gpu = { max_num_seqs: 64, max_num_batched_tokens: 2048, block_size: 64, enable_prefix_caching: true };

/** What is missed where an engine runs one case after another, and finds nothing in its cache. */
function missedInTurn(settings, cases = group) {
  const log = new BatchLog(
    Object.fromEntries(Object.entries(settings).map(([name, value]) => [`engine.${name}`, String(value)])),
  );
  const steps = cases.flatMap(({ promptLength }, job) => [[[job, 0, promptLength]], [[job, promptLength, 1]]]);
  log.add("pinned", cases, toSpans(steps, cases));
  return log.outcomes().flatMap(({ kind, state }) => (state === "missed" ? kind : []));
}

test("at GLM-5.2's settings the default suite asks for every kind of step", () => {
  expect(missedInTurn(gpu)).toHaveLength(6);
  expect(missedInTurn({ ...gpu, num_speculative_tokens: 1 })).toHaveLength(8);
});

test("what an engine's settings rule out is not asked of it", () => {
  expect(missedInTurn({ ...gpu, max_num_seqs: 1 })).toEqual(["a warm prefix cache"]);
  expect(missedInTurn({ ...gpu, max_num_seqs: 1, block_size: 256 })).toEqual([]);
  expect(missedInTurn({ ...gpu, enable_prefix_caching: false }).join()).not.toMatch(/cache/);
  expect(missedInTurn({ max_num_batched_tokens: 2048 })).toEqual([]);
  expect(missedInTurn(gpu, group.slice(0, 1))).toEqual([]);
});

test("waves hold every case once, in order", () => {
  fc.assert(
    fc.property(fc.array(fc.nat(), { minLength: 1 }), (cases) => {
      expect(inWaves(cases).flat()).toEqual(cases);
      expect(inWaves(cases).every(({ length }) => length > 0)).toBe(true);
    }),
    { seed: 1 },
  );
});
