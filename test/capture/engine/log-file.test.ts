import { appendFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { startLog } from "../../../capture/engine/log-file.ts";
import { scratch } from "../../support/folders.ts";

test("a log replaces the last one, and never a user's file of that name", async () => {
  const [folder, onNotice] = [scratch(), vi.fn()];
  writeFileSync(join(folder, "run.log"), "my notes");
  const log = await startLog(join(folder, "run"), onNotice);
  appendFileSync(log, "the first engine\n");
  await startLog(join(folder, "run/"), onNotice);
  expect(readFileSync(log, "utf8")).not.toContain("the first engine");
  const kept = readdirSync(folder).flatMap((name) => (name === "run.log" ? [] : join(folder, name)));
  expect(kept.map((path) => readFileSync(path, "utf8"))).toEqual(["my notes"]);
  expect(onNotice.mock.calls).toEqual([[expect.stringContaining(kept[0])]]);
});
