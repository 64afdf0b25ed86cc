import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeAll, expect, test } from "vitest";
import { capture } from "../../api/index.ts";
import { scratch } from "../support/folders.ts";
import { cpuTarget, makeTinyModels } from "../support/vllm.ts";

const folder = scratch();
beforeAll(() => makeTinyModels(folder, "llama:4"));

/** Layer 1 is wrong in steps of exactly so many rows, which shows whether a control's limits took effect. */
const wrongIn = (where) => [{ kind: "gain", layer: 1, module: "mlp", by: 1.2, where }];

async function record(name, settings, more) {
  const [out, progress] = [join(folder, name), []];
  const onProgress = (status, own) => progress.push({ status, ...own });
  const target = cpuTarget({ model: join(folder, "llama"), ...settings });
  const { manifest, log } = await capture({ ...target, suite: "smoke", steps: 4, out, onProgress, ...more });
  const loads = readFileSync(log, "utf8").match(/it last took \d+ s for loading/g).length;
  const faulty = manifest.controls.map(({ name, blocks }) => [name, blocks.some((block) => block.faulty)]);
  return { faulty, loads, progress, manifest };
}

test("controls that change only batching run in the golden's engine, under their own limits", async () => {
  const settings = { engine: { max_num_batched_tokens: 64 }, plant: wrongIn("rows == 31") };
  const { faulty, loads, progress } = await record("vllm", settings, { controls: 2 });
  expect(loads).toBe(1);
  expect(faulty[1]).toEqual(["max_num_batched_tokens=31", true]);

  const counts = progress.flatMap(({ status, detail }) =>
    /^pass/.test(detail) ? `${/^control/.test(status)} ${detail}` : [],
  );
  const upTo = (total, isControl) =>
    Array.from({ length: total }, (_, at) => `${isControl} pass ${at + 1} of ${total}`);
  expect(counts).toEqual([...upTo(7, false), ...upTo(3, true), ...upTo(5, true)]);
  expect(progress.find(({ detail }) => detail === "pass 2 of 7").secondsLeft).toBeGreaterThan(0);
  expect(progress.map(({ detail }) => detail)).toContain("loading safetensors checkpoint shards 1 of 1");
});

test("any other control gets an engine of its own, and keeps its place in the list", async () => {
  const config = join(folder, "goldens.yaml");
  const controls = [{ attn_implementation: "eager" }, { max_num_batched_tokens: 37 }].map((engine) => ({ engine }));
  writeFileSync(config, JSON.stringify({ controls }));
  const settings = { backend: "transformers", plant: wrongIn("rows == 37") };
  const { faulty, loads } = await record("transformers", settings, { controls: 3, config });
  expect(loads).toBe(2);
  expect(faulty).toEqual([
    ['attn_implementation="eager"', false],
    ["max_num_batched_tokens=37", true],
    ["max_num_batched_tokens=255", false],
  ]);
});
