import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { compareTraces, trace } from "../../../api/profile.ts";
import { renderTraceHtml } from "../../../report/trace/html.ts";
import { renderTrace } from "../../../report/trace/terminal.ts";
import { hasShared, shared } from "../../support/folders.ts";

const path = (name) => shared("corpus/traces", name);
const expected = hasShared ? JSON.parse(readFileSync(path("expected.json"), "utf8")) : {};
const read = async (name) => (await trace({ path: path(`${name}.trace.json.gz`) })).ranks[0];

describe.skipIf(!hasShared)("real traces", () => {
  test.each(Object.entries(expected))("%s gives its expected figures", async (name, { traceLens: _, ...figures }) => {
    const report = await trace({ path: path(name) });
    for (const [key, value] of Object.entries(figures))
      expect(Math.abs(report.ranks[0][key] - value), key).toBeLessThanOrEqual(key.endsWith("Us") ? 0.002 : 0);
    const text = renderTrace(report);
    expect(text.includes("No GPU events")).toBe(figures.gpuBusyUs === 0);
    expect(text + renderTraceHtml(report)).not.toMatch(/NaN|undefined|Infinity/);
  });

  test("a gap is blamed on the blocking call, which is not called slow", async () => {
    const { gaps, findings, hardware } = await read("sglang-decode-mi300x");
    expect(gaps.longest[0]).toMatchObject({ cause: "hipMemcpyWithStream", coveredUs: expect.closeTo(463019, -0.5) });
    expect(gaps.longest[0].parents[0]).toBe("aten::copy_");
    expect(findings[0].advice).toContain("may lie outside this trace");
    expect(hardware).toMatchObject({ runtime: "HIP 7.2", name: "AMD Instinct MI300X", multiprocessors: 304 });
  });

  test.each(["sglang-decode-mi300x", "vllm-eager-tp8-b200", "vllm-mixed-piecewise-mi300", "qwen-h100", "qwen-mi300x"])(
    "under 3%% of %s is left uncategorised",
    async (name) => {
      expect((await read(name)).categories.find(({ group }) => group === "other")?.share ?? 0).toBeLessThan(0.03);
    },
  );

  test("the experts' kernels lead on B200", async () => {
    const [largest] = (await read("vllm-eager-tp8-b200")).categories;
    expect(largest).toMatchObject({ name: "MoE experts", share: expect.closeTo(0.48, 1) });
  });

  test("a training run gets no advice about decoding, and a stub is no step", async () => {
    expect(JSON.stringify((await read("resnet-rccl-mi300x")).findings)).not.toMatch(/speculative|token/);
    expect((await read("toy-train-mi250")).steps).toBe(1);
  });

  test("one model on two vendors' GPUs lines up call for call", async () => {
    const [reference, port] = ["h100", "mi300x"].map((gpu) => path(`qwen-${gpu}.trace.json.gz`));
    const [{ parts, referenceUs }] = (await compareTraces({ reference, port })).phases;
    expect(parts.slice(0, 2).map((part) => [part.name, part.reference.calls, part.port.calls])).toEqual([
      ["GEMM", 169, 169],
      ["attention", 24, 24],
    ]);
    expect(referenceUs).toBeCloseTo(expected["qwen-h100.trace.json.gz"].traceLens.totalUs, 0);
  });
});
