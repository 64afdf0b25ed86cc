// Compares two runs through the matcher. With no runs, it costs what vitest itself does.
import { expect, test } from "vitest";

const { GOLDEN, CANDIDATE } = process.env;
if (GOLDEN) await import("../../dist/vitest.mjs");

test("the runs match", async () => {
  if (GOLDEN) await expect(CANDIDATE).toMatchGolden(GOLDEN);
});
