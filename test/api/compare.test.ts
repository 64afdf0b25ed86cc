import { existsSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { capture, compare, verify } from "../../api/index.ts";
import { pushRun } from "../../goldens/stores/push.ts";
import { scratch } from "../support/folders.ts";
import { startHub } from "../support/hub.ts";
import { scaleRows, writeRun } from "../support/runs.ts";

async function project(port = {}) {
  const folder = scratch();
  const config = join(folder, "goldens.yaml");
  writeFileSync(config, "");
  const golden = await writeRun(join(folder, ".goldens/golden"), { layers: 2 });
  const replay = () => writeRun(join(folder, ".goldens/candidate"), { layers: 2, seed: 1, noise: 0.003, ...port });
  return { folder, config, golden, candidate: await replay(), replay };
}

test("after a replay that failed, the one before it passes no gate, and stays whole", async () => {
  const { config, golden, candidate, replay } = await project();
  await expect(capture({ config, replay: true, python: "/no/such/python" })).rejects.toThrow();
  expect(await compare({ config })).toMatchObject({
    verdict: "inconclusive",
    summary: expect.stringMatching(/^the candidate: it is outdated: .* has not replaced it/),
  });
  symlinkSync(candidate, `${candidate}-link`);
  for (const named of [candidate, `${candidate}/`, `${candidate}-link`])
    expect((await compare({ golden, candidate: named })).verdict).toBe("inconclusive");
  await verify({ run: candidate });

  await replay();
  expect([existsSync(`${candidate}.outdated`), (await compare({ config })).verdict]).toEqual([true, "pass"]);
});

test("so it is with a replay in a store", async () => {
  const hub = await startHub();
  onTestFinished(() => Promise.all([hub.stop(), vi.unstubAllEnvs()]));
  for (const [name, value] of Object.entries({ ...hub.env, HF_HOME: scratch(), GOLDENS_CACHE: scratch() }))
    vi.stubEnv(name, value);
  const { config, candidate, replay } = await project();
  const stored = "hf://datasets/team/runs/candidate";
  writeFileSync(config, `candidate: ${stored}`);
  await pushRun(candidate, stored);
  expect((await compare({ config })).verdict).toBe("pass");
  await expect(capture({ config, replay: true, python: "/no/such/python" })).rejects.toThrow("cannot start");
  expect((await compare({ config })).summary).toMatch(/^the candidate: it is outdated/);
  await pushRun(await replay(), stored, { replace: true });
  expect((await compare({ config })).verdict).toBe("pass");
});

test.each([
  [{ tolerances: { error: 2 } }, "2% or 0.02"],
  [{ tolerances: { error: Number.NaN } }, "2% or 0.02"],
  [{ tolerances: { logprob: Number.NaN } }, "logprob"],
  [{ tolerances: { errors: 0.02 } }, "Did you mean error?"],
  [{ tolerances: 0.02 }, "`tolerances` is not valid"],
  [{ layers: 1 }, "such as [12]"],
  [{ layers: [] }, "such as [12]"],
])("%j is refused", async (options, words) => {
  await expect(compare({ ...(await project()), ...options })).rejects.toThrow(words);
});

test("a tolerance may be a percentage, as in the config", async () => {
  const runs = await project({ edit: scaleRows(1, "moe", 1.1) });
  const verdictAt = async (error) => (await compare({ ...runs, tolerances: { error } })).verdict;
  expect([await verdictAt("2%"), await verdictAt("20%")]).toEqual(["fail", "pass"]);
});

test("one path twice is noted, and the folder of both runs is no run", async () => {
  const { folder, golden } = await project();
  expect((await compare({ golden, candidate: `${golden}/` })).notes).toEqual([expect.stringContaining("same path")]);
  await expect(compare({ golden: join(folder, ".goldens"), candidate: golden })).rejects.toThrow(golden);
});
