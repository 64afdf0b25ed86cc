import { Readable } from "node:stream";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeFrames, encodeFrame } from "../../../capture/engine/frames.ts";
import { packageFile } from "../../../harness/package.ts";
import { python } from "../../../scripts/environment.mjs";

const echo = `
import sys
from capture.probe.messagepack import frame, read_frame, unframe
from capture.probe.serve import GREETING
sys.stdout.buffer.write(GREETING)
while data := read_frame(sys.stdin.buffer):
    sys.stdout.buffer.write(frame(unframe(data)))
`;

test("the probe's codec returns what msgpackr sent it, and ignores a cut frame", async () => {
  const { value } = fc.letrec((tie) => ({
    value: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(null, true, false),
      fc.maxSafeInteger(),
      fc.integer({ min: -70_000, max: 70_000 }),
      fc.double().filter((number) => !Object.is(number, -0)),
      fc.string({ unit: "grapheme", maxLength: 80, size: "max" }),
      fc.uint8Array({ maxLength: 300, size: "max" }).map((bytes) => Buffer.from(bytes)),
      fc.array(tie("value"), { maxLength: 20, size: "max" }),
      fc.dictionary(fc.stringMatching(/^[a-z]{1,4}$/), tie("value"), {
        maxKeys: 20,
        size: "max",
        noNullPrototype: true,
      }),
    ),
  }));
  const long = ["x".repeat(70_000), Buffer.alloc(70_000, 1), Array(70_000).fill(-200)];
  const messages = [...fc.sample(value, { numRuns: 300, seed: 1 }), ...long].map((sent) => ({ sent }));
  const input = Buffer.concat([...messages.map(encodeFrame), encodeFrame({ cut: true }).subarray(0, -1)]);
  const { stdout } = await execa(python, ["-B", "-c", echo], {
    input,
    cwd: packageFile("."),
    encoding: "buffer",
    stripFinalNewline: false,
  });
  const received = [];
  for await (const message of decodeFrames(Readable.from([Buffer.from(stdout)]))) received.push(message);
  expect(received).toEqual([null, ...messages]);
});
