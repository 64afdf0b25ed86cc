import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { openRun } from "../../../goldens/open.ts";
import { GoldensError } from "../../../harness/errors.ts";
import { scratch, shared } from "../../support/folders.ts";
import { badFiles } from "./bad-files.ts";
import { fuzz, seedFiles } from "./mutate.ts";

const folder = scratch();

test.each(badFiles)("%s is refused by name and cause", async (name, make, cause) => {
  writeFileSync(join(folder, name), make());
  const error = await openRun(join(folder, name)).catch((error) => error);
  expect(error).toBeInstanceOf(GoldensError);
  expect(error.message).toContain(name);
  expect(error.message).toMatch(cause);
});

test("mutated files are read or refused, and never crash a parser", async () => {
  const seeds = await seedFiles(scratch(), [shared("corpus/formats")]);
  const { read, refused } = await fuzz({ seeds, count: 10_000, seed: 1, path: join(folder, "mutant") });
  expect(Math.min(read, refused)).toBeGreaterThan(500);
});
