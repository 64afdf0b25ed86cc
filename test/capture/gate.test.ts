import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { capture, check, compare } from "../../api/index.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";
import { gives, throughEveryGate } from "../support/gates.ts";
import { cpuTarget, flagsOf, makeTinyModels } from "../support/vllm.ts";

const [models, cwd] = [scratch(), scratch()];
const model = join(models, "llama");
const [golden, candidate] = ["golden", "candidate"].map((side) => join(cwd, ".goldens", side));
const target = (settings = {}) => cpuTarget({ model, backend: "transformers", ...settings });
const small = { suite: "smoke", steps: 8 };
const fault = { plant: [{ kind: "gain", layer: 1, module: "mlp", by: 1.05 }] };

beforeAll(async () => {
  await makeTinyModels(models, "llama:3");
  await capture({ ...target(), ...small, out: golden });
});

test("check replays, and exits with the verdict on that replay", async () => {
  const run = (settings, ...flags) => goldens(["check", ...flagsOf(target(settings)), ...flags], { cwd });
  expect(await run({})).toMatchObject({ exitCode: 0, stdout: expect.stringMatching(/^PASS/) });
  const failed = await run(fault, "--json", "-");
  expect([failed.exitCode, JSON.parse(failed.stdout).origin]).toMatchObject([1, { layer: 1, site: "mlp" }]);
  expect((await run(fault, "--layer", "2")).exitCode).toBe(0);
  expect((await run({ python: "no-such-python" }, "--layer", "2")).exitCode).toBe(2);
  expect((await goldens(["compare", "--layer", "2"], { cwd })).exitCode).toBe(3);
  expect(await check({ ...target(), golden, out: candidate })).toMatchObject({ verdict: "pass" });
});

test("a replay that forgets --target is refused, and does not run the trusted model again", async () => {
  const cwd = scratch();
  const shared = target();
  const config = (targets) =>
    writeFileSync(join(cwd, "goldens.yaml"), JSON.stringify({ ...shared, ...small, targets }));
  const run = (...words) => goldens(words, { cwd });
  const refused = { exitCode: 2, stderr: expect.stringMatching(/with --target \(goldens.yaml has trusted, port\)/) };
  config({ trusted: {}, port: { env: target(fault).env } });
  expect((await run("capture", "--target", "trusted")).exitCode).toBe(0);
  expect(await run("check")).toMatchObject(refused);
  expect(await run("capture", "--replay")).toMatchObject(refused);
  config({ trusted: { env: { OMP_NUM_THREADS: "2" } } });
  expect((await run("capture", "--replay")).exitCode).toBe(0);
});

test("a model that is neither a folder nor on the Hub is called both", async () => {
  const settings = target({ model: "mistyped", env: { HF_ENDPOINT: "http://127.0.0.1:9", HF_HUB_OFFLINE: "1" } });
  await expect(capture({ ...settings, out: join(scratch(), "run") })).rejects.toThrow(
    /no such folder in .* on the Hub/,
  );
});

test("a replay of tokens alone does not pass a port with a 5% fault", async () => {
  const { path } = await capture({ ...target(fault), replay: golden, tokensOnly: true, out: join(scratch(), "run") });
  expect(await throughEveryGate(golden, path)).toEqual(gives("inconclusive", /--tokens-only/));
  expect(await throughEveryGate(golden, path, { tokensOnly: true }, ["--tokens-only"])).toEqual(gives("pass"));
});

test("the same weights with a reversed vocabulary do not pass", async () => {
  const reversed = scratch();
  cpSync(model, reversed, { recursive: true });
  const tokenizer = JSON.parse(readFileSync(join(model, "tokenizer.json"), "utf8"));
  const added = new Set(tokenizer.added_tokens.map(({ content }) => content));
  const entries = Object.entries(tokenizer.model.vocab).filter(([text]) => !added.has(text));
  for (const [at, [text]] of entries.entries()) tokenizer.model.vocab[text] = entries.at(-1 - at)[1];
  writeFileSync(join(reversed, "tokenizer.json"), JSON.stringify(tokenizer));
  const { path } = await capture({ ...target({ model: reversed }), replay: golden, out: join(scratch(), "run") });
  expect(await throughEveryGate(golden, path)).toEqual(gives("inconclusive", /another tokenizer/));
});

test("an unsound golden exits with 3, and nothing passes against it", async () => {
  const out = join(scratch(), "golden");
  const unsteady = target({
    plant: [{ kind: "noise", layer: 1, module: "mlp", by: 0.5, where: "at % 7 == rows % 7" }],
  });
  const flags = ["--suite", "smoke", "--steps", "8", "--controls", "1", "--out", out, ...flagsOf(unsteady)];
  expect(await goldens(["capture", ...flags])).toMatchObject({ exitCode: 3, stderr: expect.stringMatching(/unsound/) });
  expect(await throughEveryGate(out, out)).toEqual(gives("inconclusive", /unsound/));
});

test("a crash in production mode leaves the golden whole, with its rounding data", async () => {
  const plant = [{ kind: "weight", layer: 0, module: "absent", compiledOnly: true }];
  const settings = { ...cpuTarget({ model, plant }), ...small, production: true, out: join(scratch(), "golden") };
  const { path, manifest } = await capture(settings);
  expect([manifest.partial, manifest.notes]).toEqual([
    undefined,
    [expect.stringMatching(/production mode did not run/)],
  ]);
  expect(manifest.rounding.blocks).toHaveLength(manifest.blocks.length);
  expect((await compare({ golden: path, candidate: path })).verdict).toBe("pass");
});
