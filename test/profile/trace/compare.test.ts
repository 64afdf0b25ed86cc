import { expect, test } from "vitest";
import { compareTraces } from "../../../api/profile.ts";
import { renderTraceComparison } from "../../../report/trace/terminal.ts";
import { decodeSteps, kernel, launch, note, saveTrace } from "../../support/traces.ts";

const compare = (reference, port) => compareTraces({ reference: saveTrace(reference), port: saveTrace(port) });
const step = (name, ts, us) => [note(name, ts, 10), ...launch("cudaLaunchKernel", ts, 1, [kernel("gemm", ts + 5, us)])];

test("a loss is found per step, although names and the number of steps differ", async () => {
  const comparison = await compare(
    decodeSteps(5, { nvjet_tst: 400, fmhaSm100: 100, ncclDevKernel: 50 }),
    decodeSteps(2, { Cijk_Alik: 390, paged_attention: 300, cross_device_reduce: 50 }),
  );
  const [{ parts, pairs, lostUs }] = comparison.phases;
  expect(parts.map(({ name, lostUs }) => [name, lostUs])).toEqual([
    ["attention", 200],
    ["communication", 0],
    ["GEMM", -10],
    ["between steps", -190],
  ]);
  expect([lostUs, pairs.map((pair) => pair.lostUs)]).toEqual([0, [190, 190]]);
  expect(renderTraceComparison(comparison)).toContain("200 µs in attention");
});

test("parts add up where streams overlap", async () => {
  const [phase] = (
    await compare([kernel("gemm", 0, 100), kernel("nccl", 50, 50)], [kernel("gemm", 0, 100), kernel("nccl", 120, 50)])
  ).phases;
  expect(phase).toMatchObject({ name: "whole trace", lostUs: 70 });
  expect(phase.parts.slice(0, 2)).toMatchObject([
    { name: "overlap", lostUs: 50 },
    { name: "idle", lostUs: 20 },
  ]);
});

test("like phases are paired, and unlike work is pointed out", async () => {
  const reference = [step("step[EXTEND bs=1 toks=900]", 0, 500), step("step[DECODE bs=8]", 1000, 100)];
  const { phases, notes } = await compare(reference, [step("execute_context_0(0)_generation_16(16)", 0, 150)]);
  expect(phases).toMatchObject([{ name: "decode", lostUs: 50 }]);
  expect(notes).toEqual([
    expect.stringContaining("one side only"),
    expect.stringContaining("8 tokens in the reference and 16 in the port"),
    expect.stringMatching(/^Reference: One gap is 500 µs of the 500 µs/),
  ]);
  expect((await compare(reference.slice(0, 1), reference.slice(1))).notes[0]).toContain("No steps are alike");
});

test("CPU traces are compared by their steps, but never with a GPU's", async () => {
  const onCpu = (us) => [note("ProfilerStep#1", 0, us)];
  expect((await compare(onCpu(10), onCpu(30))).phases[0].parts).toMatchObject([
    { name: "annotated CPU time", lostUs: 20 },
  ]);
  await expect(compare(step("ProfilerStep#1", 0, 5), onCpu(30))).rejects.toThrow("has no GPU events");
});

test("a part that one side lacks has no ratio, whatever rounding leaves of it", async () => {
  const apart = Array.from({ length: 50 }, (_, at) => kernel(at % 2 ? "gemm" : "nccl", 1000.1 * at, 0.1 * at + 0.3));
  const comparison = await compare(apart, [kernel("gemm", 0, 100), kernel("nccl", 50, 50)]);
  expect(comparison.phases[0].parts.find(({ name }) => name === "overlap")).toMatchObject({ referenceUs: 0 });
  expect(renderTraceComparison(comparison)).toMatch(/overlap +0 µs +-50 µs +-50 µs +-\s/);
});
