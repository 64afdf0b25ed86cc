import { chmodSync, chownSync, cpSync, mkdirSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, describe, expect, test, vi } from "vitest";
import { push } from "../../../api/store.ts";
import { packageFile } from "../../../harness/package.ts";
import { scratch } from "../../support/folders.ts";
import { startHub } from "../../support/hub.ts";
import { makeRun } from "./runs.ts";

const [ann, ben, team] = [61001, 61002, 61000];
const run = "hf://datasets/team/shared/run";

function folderWith(mode: number, owner = 0) {
  const folder = scratch();
  chownSync(folder, owner, team);
  chmodSync(folder, mode);
  return folder;
}

describe.skipIf(process.geteuid() !== 0)("a cache with two users (needs root)", async () => {
  const hub = await startHub();
  afterAll(hub.stop);
  let installed: string;

  /** From a copy of the program, since other users may not be able to reach the checkout. */
  async function verifyAs(uid: number, cache: string) {
    if (!installed) {
      installed = folderWith(0o755);
      for (const part of ["dist", "package.json"])
        cpSync(packageFile(part), join(installed, part), { recursive: true });
      cpSync(process.execPath, join(installed, "node"));
      for (const [name, value] of Object.entries(hub.env)) vi.stubEnv(name, value);
      await push({ from: await makeRun(1), to: run });
    }
    const options = { uid, gid: team, cwd: installed, env: { GOLDENS_CACHE: cache }, reject: false };
    return execa(join(installed, "node"), ["dist/cli.js", "verify", run], options);
  }

  test.each([
    ["open to all", () => folderWith(0o777)],
    ["sticky", () => folderWith(0o1777)],
    ["a group's", () => folderWith(0o2770)],
    ["the first user's, and open to the group", () => folderWith(0o770, ann)],
    ["yet to be made in a group's folder", () => join(folderWith(0o2770), "goldens", "cache")],
  ])("serves both if it is %s, and hides each one's runs from the other", async (_, make) => {
    const cache = make();
    for (const uid of [ann, ben, ann]) {
      const { exitCode, stderr } = await verifyAs(uid, cache);
      expect(exitCode, stderr).toBe(0);
    }
    const entries = readdirSync(cache).map((name) => statSync(join(cache, name)));
    expect(entries.map(({ uid, mode }) => [uid, mode & 0o777])).toEqual([
      [ann, 0o700],
      [ben, 0o700],
    ]);
  });

  test.each([0o700, 0o755])("names the owner, and a fix that works, if it is closed (%i)", async (mode) => {
    const cache = folderWith(mode, ann);
    expect((await verifyAs(ann, cache)).exitCode).toBe(0);
    const { exitCode, stderr } = await verifyAs(ben, cache);
    expect(exitCode).toBe(2);
    expect(stderr).toContain(`${cache} belongs to user ${ann}, with mode ${mode.toString(8)}. Set GOLDENS_CACHE`);
    const shared = join(folderWith(0o755), "cache");
    await execa({ shell: true })`${/`(.*)`/.exec(stderr)[1].replace("FOLDER", shared)}`;
    for (const uid of [ben, ann]) expect((await verifyAs(uid, shared)).exitCode).toBe(0);
  });

  test("names a closed folder above it", async () => {
    const home = folderWith(0o700, ann);
    mkdirSync(join(home, "cache"));
    expect((await verifyAs(ben, join(home, "cache"))).stderr).toContain(`: ${home} belongs to user ${ann}`);
  });

  test("still serves its owner after root has used it", async () => {
    const cache = folderWith(0o700, ann);
    for (const uid of [0, ann]) expect((await verifyAs(uid, cache)).exitCode).toBe(0);
  });
});
