import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readMeasurements } from "../../../nightly/run/benchmark-files.ts";
import { scratch } from "../../support/folders.ts";

function read(files: Record<string, string>) {
  const folder = scratch();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(folder, name), text);
  return readMeasurements("b", folder);
}
const record = (name, values) =>
  JSON.stringify({ benchmark: { name: "vLLM benchmark" }, metric: { name, benchmark_values: values } });
const records = [record("latency", [3, 1, 2, 9]), record("tokens_per_second", [7])];

test.each([`[${records}]`, records.join("\n"), `\ufeff${records.join("\r\n\r\n")}\r\n`])(
  "reads records as a list or as lines",
  async (text) => {
    expect(await read({ "x.pytorch.json": text })).toMatchObject([
      { name: "b/x/latency", value: 2.5, better: "lower" },
      { name: "b/x/tokens_per_second", value: 7, better: "higher" },
    ]);
  },
);

test("takes rates and times from a plain result, and no settings", async () => {
  const text =
    '{"num_prompts": 8, "request_rate": Infinity, "p99_itl_ms": NaN, "note": "NaN", "median_ttft_ms": 4, "output_throughput": 9}';
  expect(await read({ "x.json": text, "x.pytorch.json": record("median_ttft_ms", [4]) })).toMatchObject([
    { name: "b/x/median_ttft_ms", unit: "ms", record: {} },
    { name: "b/x/output_throughput", value: 9 },
  ]);
});

test("says what is wrong with a result", async () => {
  await expect(read({})).rejects.toThrow("no rate or time");
  await expect(read({ "x.json": '{"latency": 1' })).rejects.toThrow("x.json is not valid JSON");
  await expect(read({ "x.json": record("latency", []) })).rejects.toThrow("metric.benchmark_values");
});
