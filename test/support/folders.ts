import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll } from "vitest";
import { packageFile } from "../../harness/package.ts";

const made: string[] = [];
afterAll(() => {
  for (const folder of made) rmSync(folder, { recursive: true, force: true });
});

/** An empty folder that is removed after the test file. */
export function scratch() {
  made.push(mkdtempSync(join(tmpdir(), "goldens-test-")));
  return made.at(-1);
}

/** Third-party files and trained models lie beside the checkout. Tests that need them skip where they are absent. */
export const shared = (...path: string[]) => join(packageFile("../shared"), ...path);
export const hasShared = existsSync(shared("corpus"));
