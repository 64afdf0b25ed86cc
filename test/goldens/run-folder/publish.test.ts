import { cpSync, existsSync, readdirSync, renameSync, symlinkSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { inspect } from "../../../api/inspect.ts";
import { pull } from "../../../api/store.ts";
import { keptPath } from "../../../goldens/run-folder/kept.ts";
import { scratch } from "../../support/folders.ts";
import { makeRun, wholeManifest } from "../stores/runs.ts";

const [older, newer] = [await makeRun(0), await makeRun(1)];

/** What a process leaves that dies with a whole draft, some time before or after the old run was set aside. */
async function interrupted(asideAfterMs) {
  const folder = scratch();
  const run = join(folder, "run");
  const ended = execa("true");
  await ended;
  cpSync(newer, join(folder, `.run.draft-${hostname()}-${ended.pid}-00000000`), { recursive: true });
  cpSync(older, run, { recursive: true });
  const kept = keptPath(run, new Date(Date.now() + asideAfterMs));
  renameSync(run, kept);
  return { folder, run, kept };
}

test("after a kill between the two renames, a reader names the old run and a writer puts it back", async () => {
  const { run, kept } = await interrupted(0);
  await expect(inspect({ run })).rejects.toThrow(`mv ${kept} ${run}`);
  await expect(pull({ from: newer, to: run })).rejects.toThrow("holds another run");
  expect(await wholeManifest(run)).toBe(await wholeManifest(older));
  expect(existsSync(kept)).toBe(false);
});

test("a reader that comes through links is told the same", async () => {
  const { run, kept } = await interrupted(0);
  const [near, far] = [join(scratch(), "near"), join(scratch(), "far")];
  symlinkSync(run, near);
  symlinkSync(near, far);
  for (const link of [near, `${far}/`]) await expect(inspect({ run: link })).rejects.toThrow(`mv ${kept} ${run}`);
});

test("a run that was replaced long before the kill stays where it is kept", async () => {
  const { folder, run, kept } = await interrupted(-60_000);
  await pull({ from: newer, to: run });
  expect(readdirSync(folder).map((name) => join(folder, name))).toEqual([run, kept]);
});
