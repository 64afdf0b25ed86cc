import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { compare } from "../../../api/index.ts";
import { writePt } from "../../../goldens/formats/torch/write.ts";
import { writeTensorFile } from "../../../goldens/formats/write.ts";
import { ints, range, rowsOf } from "../../goldens/dumps/dumps.ts";
import { scratch } from "../../support/folders.ts";
import { normals } from "../../support/runs.ts";

const steps = 3;

/** Lays prompts out as an engine with continuous batching does. Each call is a list of [prompt, position]. */
function schedule(lengths, { batch, chunk, reversed, compacts, preempts }) {
  const waiting = reversed ? [...lengths.keys()].reverse() : [...lengths.keys()];
  const [done, known, running, calls] = [lengths.map(() => 0), [...lengths], [], []];
  while (waiting.length + running.length > 0) {
    if (preempts && running.length > 1 && known[running.at(-1)] > lengths[running.at(-1)]) {
      done[running.at(-1)] = 0;
      waiting.push(running.pop());
      preempts = false;
    }
    while (running.length < batch && waiting.length > 0) running.push(waiting.shift());
    const rows = running
      .flatMap((prompt) => range(done[prompt], known[prompt]).map((at) => [prompt, at]))
      .slice(0, chunk);
    calls.push(rows);
    for (const [prompt] of rows) if (++done[prompt] === known[prompt]) known[prompt]++;
    for (const prompt of running.filter((own) => known[own] === lengths[own] + steps + 1)) {
      const slot = running.indexOf(prompt);
      running.splice(slot, 1);
      if (compacts && slot < running.length) running.splice(slot, 0, running.pop());
    }
  }
  return calls;
}

/** All prompts have the same tokens but their first, so only the inputs behind the first attention tell them apart. */
async function writeCalls(lengths, calls, { isWrong = () => false, numberOf = (call) => call } = {}) {
  const folder = scratch();
  for (const [call, rows] of calls.entries())
    for (const [layer, site] of [
      [0, "attn"],
      [0, "moe"],
      [1, "attn"],
    ]) {
      const tensor = (key) => {
        const isToken = key === "x" && layer === 0 && site === "attn";
        const values = rows.map(([prompt, at]) => normals(key, layer, site, isToken && at > 0 ? "" : prompt, at));
        const gain = (row) => (key === "out" && layer === 1 && isWrong(...rows[row], call) ? 2 : 1);
        return rowsOf(range(0, rows.length), [32], (row) => gain(row) * values[row]());
      };
      const tensors = { x: tensor("x"), positions: ints(rows.map(([, at]) => at)), out: tensor("out") };
      await writeTensorFile(
        join(folder, `${site}_layer${layer}_call${numberOf(call, layer)}.pt`),
        new Map(Object.entries(tensors)),
      );
    }
  const goldens = lengths.map((length, prompt) => ({
    prompt_token_ids: [100 + prompt, ...range(1, length)],
    generated_token_ids: range(0, steps + 1),
    top50_logprobs_per_step: range(0, steps + 1).map(
      (token) =>
        new Map([
          [token, -0.25],
          [99, -2.5],
        ]),
    ),
  }));
  await writePt(join(folder, "e2e_goldens.pt"), { goldens });
  return folder;
}

const inTurn = { batch: 1, chunk: 99 };
const origin = { layer: 1, site: "attn", part: "output" };

test("however a port schedules the golden's prompts, it passes, and a fault in any one call is found", () => {
  const flag = fc.boolean();
  const settings = fc.record({
    batch: fc.integer({ min: 1, max: 4 }),
    chunk: fc.constantFrom(8, 16, 99),
    reversed: flag,
    compacts: flag,
    preempts: flag,
  });
  const prompts = fc.array(fc.integer({ min: 6, max: 9 }), { minLength: 2, maxLength: 4 });
  const property = fc.asyncProperty(prompts, settings, fc.nat(), async (lengths, port, pick) => {
    const [golden, calls] = [await writeCalls(lengths, schedule(lengths, inTurn)), schedule(lengths, port)];
    const judge = async (isWrong) => compare({ golden, candidate: await writeCalls(lengths, calls, { isWrong }) });
    expect((await judge(() => false)).summary).toMatch(/within limits$/);
    expect((await judge((_, __, call) => call === pick % calls.length)).origin).toEqual(origin);
  });
  return fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a dummy pass before the listed prompts, and a count of layers for calls, change nothing", async () => {
  const lengths = [6, 7];
  const calls = schedule(lengths, inTurn);
  const dummy = (prompt) => [range(0, 16).map((at) => [prompt, at]), ...calls];
  const golden = await writeCalls(lengths, dummy(8));
  const candidate = await writeCalls(lengths, dummy(9), { numberOf: (call, layer) => 2 * call + layer });
  expect(await compare({ golden, candidate })).toMatchObject({
    verdict: "pass",
    coverage: { cases: { checked: 2, total: 2 } },
  });
});
