import { expect, test } from "vitest";
import { runShell } from "../../nightly/run/shell.ts";
import { finish } from "../../profile/launch/finish.ts";

test("a process whose log cannot be written is ended, with the cause", async () => {
  const script = "echo hello; sleep 600";
  const log = "/dev/full";
  await expect(runShell(script, { cwd: ".", env: {}, log, signal: new AbortController().signal })).rejects.toThrow(
    "ENOSPC",
  );
  const command = { name: "it", argv: ["sh", "-c", script], env: {} };
  await expect(
    finish(command, { launch: [], log: "/dev/null/log", graceSeconds: 1, limitSeconds: 60 }),
  ).rejects.toThrow(/it could not be logged \(ENOTDIR/);
});
