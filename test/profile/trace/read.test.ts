import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { GoldensError } from "../../../harness/errors.ts";
import { largestItemBytes } from "../../../profile/trace/read/scanner.ts";
import { readTrace, scanTrace } from "../../../profile/trace/read/trace.ts";
import { scratch } from "../../support/folders.ts";
import { kernel } from "../../support/traces.ts";

async function* pieces(content, size) {
  const bytes = Buffer.from(content);
  for (let at = 0; at < bytes.length; at += size) yield bytes.subarray(at, at + size);
}
const scan = (content, size = 2 ** 20) => scanTrace(pieces(content, size), "t.json");
const text = fc.oneof(
  fc.string({ unit: "grapheme" }),
  fc.string({ unit: "binary-ascii" }),
  fc.constant('\\"}],"traceEvents":['),
);
const event = fc
  .record({
    ph: fc.constantFrom("X", "X", "M", "XX"),
    cat: fc.constantFrom("kernel", "Kernel", "gpu_user_annotation"),
    name: text,
    tid: fc.oneof(fc.integer(), text),
    ts: fc.double({ min: -1e6, max: 1e9, noNaN: true }),
    dur: fc.double({ min: 0, max: 1e6, noNaN: true }),
    names: fc.jsonValue({ maxDepth: 2 }),
    args: fc.record({
      nested: fc.constant({ correlation: 5, ts: 1 }),
      correlation: fc.nat(),
      other: fc.jsonValue({ maxDepth: 2 }),
    }),
  })
  .chain((fields) => fc.shuffledSubarray(Object.entries(fields), { minLength: 8 }).map(Object.fromEntries));

test("any trace reads as JSON.parse reads it, however it is spaced, wrapped and chunked", async () => {
  const layout = fc.record({
    bare: fc.boolean(),
    indent: fc.constantFrom("", "\t", "\r\n"),
    mark: fc.constantFrom("", "\ufeff"),
  });
  const property = fc.asyncProperty(
    fc.array(event, { maxLength: 8 }),
    layout,
    fc.integer({ min: 1, max: 300 }),
    async (events, form, size) => {
      const header = { before: { traceEvents: [1] }, traceEvents: events, cuda_runtime_version: 12090 };
      const trace = await scan(form.mark + JSON.stringify(form.bare ? events : header, null, form.indent), size);
      const kernels = events.filter(({ ph, cat }) => ph === "X" && cat.length === 6);
      expect([trace.events, trace.gpu.length]).toEqual([events.length, kernels.length]);
      expect(trace.header).toEqual(form.bare ? {} : { cuda_runtime_version: 12090 });
      for (const [index, { name, tid, ts, dur, args }] of kernels.entries()) {
        expect([trace.text(trace.gpu.name[index]), trace.text(trace.gpu.thread[index])]).toEqual([name, String(tid)]);
        expect(trace.gpu.start[index] - trace.gpu.start[0]).toBeCloseTo(ts - kernels[0].ts, 5);
        expect(trace.gpu.duration[index]).toBeCloseTo(dur, 5);
        expect(trace.gpu.correlation[index]).toBe(args.correlation);
      }
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 200 });
});

const sample = JSON.stringify({
  version: 10,
  traceEvents: [kernel('a\\"b', 1.5, 2, { args: { list: [[1]] } })],
  last: 10,
});

test("a trace that is cut at any byte is called cut", async () => {
  for (let length = 1; length < sample.length; length++)
    await expect(scan(sample.slice(0, length), 7)).rejects.toThrow("is cut short");
});

test("a changed byte gives a trace or a message, never a crash or a hang", async () => {
  const property = fc.asyncProperty(
    fc.nat(sample.length - 1),
    fc.constantFrom(...'\0"\\{}[],: -e'),
    async (at, byte) => {
      await scan(sample.slice(0, at) + byte + sample.slice(at + 1), 16).catch((error) =>
        expect(error).toBeInstanceOf(GoldensError),
      );
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 300 });
});

test("decimals on epoch times are kept", async () => {
  const at = (ts) => `{"ph":"X","cat":"kernel","ts":${ts},"dur":0.01}`;
  const { gpu } = await scan(`[${at("1712345678901234.001")},${at('"1712345678901234.052"')}]`);
  expect(gpu.start[1] - gpu.start[0]).toBeCloseTo(0.051, 9);
});

test("Kineto's bare nan is passed over, and events without a time are counted apart", async () => {
  const trace = await scan(
    '[{"ph":"X","cat":"kernel","ts":1,"dur":1,"args":{"a":-nan}},{"ph":"X","ts":1},{"ph":"X","ts":1,"dur":-1}]',
  );
  expect([trace.gpu.length, trace.untimed]).toEqual([1, 2]);
});

test("many names stay distinct", async () => {
  const { gpu, text } = await scan(
    JSON.stringify(Array.from({ length: 10_000 }, (_, at) => kernel(`k${at % 7000}`, at, 1))),
  );
  expect(new Set(gpu.name.subarray(0, gpu.length)).size).toBe(7000);
  expect(text(gpu.name[9999])).toBe("k2999");
});

const damaged = gzipSync(sample).fill(1, 20, 40);
test.each([
  ["nothing", "", "is empty"],
  ["a cut gzip file", gzipSync(sample).subarray(0, 50), "is cut short"],
  ["a damaged gzip file", damaged, /damaged/],
  ["other JSON", '{"a": 1}', 'has no "traceEvents" list'],
  ["a page", "<html>", "unexpected text at byte 0"],
  ["two traces in a row", "[][]", "unexpected text at byte 2"],
  ["UTF-16", Buffer.from("\ufeff[]", "utf16le"), "UTF-8 JSON"],
  ["an endless string", Buffer.alloc(largestItemBytes + 9, "a").fill('[{"a":"', 0, 7), "over 64 MiB"],
])("%s gets a message that names the file", async (_, content, message) => {
  const path = join(scratch(), "t.json");
  writeFileSync(path, content);
  await expect(readTrace(path)).rejects.toThrow(message);
  await expect(readTrace(path)).rejects.toThrow(path);
});

test("gzip is known by its bytes, not by the name", async () => {
  for (const [name, content] of [
    ["t.json", gzipSync(sample)],
    ["t.json.gz", sample],
  ]) {
    const path = join(scratch(), name);
    writeFileSync(path, content);
    expect((await readTrace(path)).gpu.length).toBe(1);
  }
});
