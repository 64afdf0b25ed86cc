import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { isRemote, resolveLocation } from "../../../goldens/stores/location.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { makeRun } from "./runs.ts";

test.each(["s3:/a/b", "hf:x", "S3:\\\\a", "s3//a", " s3://a", "gs:/a"])(
  "%j is refused, in a config too",
  (location) => {
    expect(() => resolveLocation("/project", location)).toThrow("mistyped store");
  },
);

test.each(["./s3:/a", "s3/a", "hf-run", "run-12:30", "C:\\runs"])("%j is a local path", (location) => {
  expect(isRemote(location)).toBe(false);
});

const run = await makeRun(1);
test.each([
  ["push", run],
  ["pull", run],
  ["promote", run],
  ["compare", run],
  ["capture", "--out"],
  ["seal", run, "--out"],
  ["export", run, "--layer", "0", "--out"],
  ["drift", "--store"],
])("%s makes no folder of a mistyped store", async (...args) => {
  const cwd = scratch();
  expect((await goldens([...args, "s3:/goldens/x"], { cwd })).stderr).toContain("mistyped store");
  expect(readdirSync(cwd)).toEqual([]);
});
