import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { shared } from "./support/folders.ts";

// Elsewhere, the tests that read these skip.
test.runIf(process.env.CI).each(["corpus", "zoo"])("in CI, ../shared/%s is there, so that its tests run", (name) => {
  expect(existsSync(shared(name)), `${shared(name)} is absent`).toBe(true);
});
