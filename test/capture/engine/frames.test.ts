import { Readable } from "node:stream";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bootArguments } from "../../../capture/engine/bootstrap.ts";
import { decodeFrames, encodeFrame } from "../../../capture/engine/frames.ts";
import { LogWatcher } from "../../../capture/engine/log.ts";

test("messages survive any banner and any cutting of the stream", () =>
  fc.assert(
    fc.asyncProperty(
      fc.string(),
      fc.array(fc.record({ text: fc.string(), ids: fc.array(fc.integer()) })),
      fc.integer({ min: 1, max: 50 }),
      async (banner, messages, size) => {
        const bytes = Buffer.concat([Buffer.from(`${banner}goldens probe ready\n`), ...messages.map(encodeFrame)]);
        const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
          bytes.subarray(at * size, (at + 1) * size),
        );
        const decoded = [];
        for await (const message of decodeFrames(Readable.from(pieces))) decoded.push(message);
        expect(decoded).toEqual([null, ...messages]);
      },
    ),
    { seed: 1 },
  ));

test("the boot command works with and without a shell in between", async () => {
  const input = "print(6 * 7)\n";
  expect((await execa("python3", bootArguments, { input })).stdout).toBe("42");
  expect((await execa("sh", ["-c", ["python3", ...bootArguments].join(" ")], { input })).stdout).toBe("42");
});

test("the cause in a worker's log outranks the engine's own error", () => {
  const watcher = new LogWatcher();
  watcher.add("(Worker pid=7) WARNING ValueError: harmless");
  watcher.add("(Worker pid=7) ERROR torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB");
  watcher.add("goldens probe ended: status=1 block=layer 12 moe");
  expect(watcher.explain("RuntimeError: Engine core initialization failed. See root cause above.")).toMatch(
    /^CUDA out of memory.*\nChange gpu_memory/,
  );
  expect(watcher.lastBlock).toBe("layer 12 moe");
});

test("a model that cannot be loaded is explained by the reason, not by what points to it", () => {
  const announced = "ValidationError: Class validation error for validator 'layers':\n    ValueError: no such type";
  expect(new LogWatcher().explain(announced)).toMatch(/ValueError: no such type$/);
  const watcher = new LogWatcher();
  const refusal =
    "  Value error, Model architectures ['M'] failed to be inspected. Please check the logs. [type=value_error]";
  for (const line of [
    "ERROR subprocess.CalledProcessError: Command '['python']' returned non-zero exit status 1.",
    "ERROR RuntimeError: Error raised in subprocess:",
    "ERROR ModuleNotFoundError: No module named 'torchvision'",
    refusal,
  ])
    watcher.add(line);
  expect(watcher.explain(`ValidationError: 1 validation error for ModelConfig\n${refusal}`)).toBe(
    "ModuleNotFoundError: No module named 'torchvision'",
  );
});
