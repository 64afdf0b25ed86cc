import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { encodeFrame } from "../../capture/engine/frames.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";

test("a capture that fails with replies unread reports it, also where the probe has gone", async () => {
  const [tools, folder] = [scratch(), scratch()];
  // More than a stream reads ahead, and less than the pipe holds, so the sender can exit.
  const replies = [Buffer.from("goldens probe ready\n"), encodeFrame({ result: "no description" })];
  writeFileSync(join(tools, "replies"), Buffer.concat([...replies, Buffer.alloc(150_000)]));
  const script = `#!/bin/sh\nread -r boot\ncat ${tools}/replies\ncat >/dev/null\n`;
  writeFileSync(join(tools, "python"), script, { mode: 0o755 });
  const flags = ["--model", "any", "--python", join(tools, "python"), "--out", join(folder, "run")];
  const { exitCode, stderr } = await goldens(["capture", ...flags]);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("goldens: the probe's reply")]);
  expect(readdirSync(folder)).toEqual(["run.log"]);
});

test("a command that Node abandons does not exit as a pass", async () => {
  const stall = join(scratch(), "stall.cjs");
  writeFileSync(stall, 'require("node:fs/promises").readFile = () => new Promise(() => {});');
  const { exitCode, stderr } = await goldens(["compare", "--example"], { env: { NODE_OPTIONS: `--require ${stall}` } });
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("ended before its work was done")]);
});
