import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { bankRouting, blocks, shape, widths } from "../../../bench/glm/model.ts";
import { encodeFrame } from "../../../capture/engine/frames.ts";
import { copiesPass, planCopies } from "../../../capture/passes/copies.ts";
import { pinnedPass } from "../../../capture/passes/pinned.ts";
import { runPass } from "../../../capture/passes/run-pass.ts";
import { sampleRows } from "../../../capture/plan/budget.ts";
import { planGoldenPins } from "../../../capture/plan/golden-pins.ts";
import { tapLayout } from "../../../capture/plan/layout.ts";
import { Recording } from "../../../capture/recording.ts";
import { builtinSuite } from "../../../capture/suites/builtin.ts";
import { inGroups, rowCount } from "../../../capture/suites/cases.ts";
import { packageFile } from "../../../harness/package.ts";
import { cpuEnv, python } from "../../../scripts/environment.mjs";
import { scratch } from "../../support/folders.ts";

async function run(script, input?) {
  const env = { ...cpuEnv, PYTHONPATH: packageFile("") };
  return JSON.parse((await execa(python, ["-B", join(import.meta.dirname, script)], { env, input })).stdout);
}

test("graphs of padded batches record what eager steps do", async () => {
  const { roles, differing } = await run("graph_taps.py");
  expect(roles).toEqual(expect.arrayContaining(["arrival", "output", "copies", "expertIds", "selection"]));
  expect(differing).toEqual([]);
});

test("at GLM-5.2's shape the probe holds under 256 MB on the device, and transfers once a step", async () => {
  const chunk = 2048;
  const cases = builtinSuite("default", { longest: 200_000, chunk, indexTopk: shape.indexTopk }).map((spec) => {
    const promptLength = spec.tokens ?? Math.ceil(spec.prompt.length / 4);
    const schedule = { chunks: [Math.min(chunk, promptLength)] };
    return { ...spec, promptLength, promptIds: Array(promptLength).fill(0), steps: 32, schedule };
  });
  const bank = (rows) => ({ dtype: "BF16", shape: [rows, shape.hidden] });
  const banks = new Map(
    blocks.map((id) => [id, { input: bank(bankRouting(id, cases).length), output: bank(sampleRows) }]),
  );
  const pins = planGoldenPins(shape, cases, banks, { widths, deep: false, layers: [] }).slice(0, -1);
  const copies = planCopies(cases);
  // The first case has the most rows that are kept whole, and the last group is the long case.
  const groups = [[cases[0]], inGroups(cases).at(-1)];
  const recording = new Recording(scratch(), { model: "GLM-5.2", backend: "vllm", engine: {}, env: {} });
  const pinned = (group, jitter?) => pinnedPass(recording, { group, forced: new Map(), pins, wanted: pins, jitter });
  const keep = (planned) => [["every block", { keep: new Int32Array(rowCount(planned)).fill(1, 4, 10) }]];
  const requests = (...passes) => passes.map(({ request }) => ({ ...request, steps: 1 }));
  const { eager, compiled } = await run(
    "device_use.py",
    encodeFrame({
      blocks: blocks.map(({ layer, site }) => [layer, site]),
      ...{ chunk, hidden: shape.hidden, experts: shape.experts, topK: shape.indexTopk },
      layout: await tapLayout({ pins, wanted: pins, planned: cases, copies }),
      eager: requests(
        runPass({ kind: "record", cases: groups[1], plans: keep }),
        pinned(groups[0]),
        pinned(groups[1], 2 ** -8),
        copiesPass(recording, copies, pins, pins),
      ),
      compiled: requests(pinned(groups[1])),
    }),
  );
  expect([eager.transfers, compiled.transfers]).toEqual([1, 1]);
  // The pass that measures rounding noise draws once for each size of bank that is larger than those before it.
  expect(eager.drawn).toBeLessThan(10 * 128 * shape.hidden);
  expect(eager.held).toBeGreaterThan(150e6);
  expect(eager.held).toBeLessThan(256e6);
  // What vLLM leaves to torch by default.
  expect(eager.peak).toBeLessThan(2 ** 29);
  // Graphs need every pass's buffers at once. They exist before vLLM measures its memory, so it leaves room for them.
  expect(compiled.held).toBeLessThan(300e6);
});
