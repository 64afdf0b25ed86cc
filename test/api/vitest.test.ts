import { expect, test, vi } from "vitest";
import "../../api/vitest.ts";
import { configWith, oneExpert, port, small, terms } from "../report/compare/comparisons.ts";
import { scratch } from "../support/folders.ts";
import { writeRun } from "../support/runs.ts";

const golden = await writeRun(scratch(), small);
const [healthy, faulty, short] = await Promise.all([port(), port({ edit: oneExpert }), port({ layers: 3 })]);

test("a pass matches, and a failure does not", async () => {
  await expect(healthy).toMatchGolden(golden);
  await expect(faulty).not.toMatchGolden(golden);
  await expect(faulty).toMatchGolden(golden, { layers: [1] });
  await expect(expect(faulty).toMatchGolden(golden)).rejects.toThrow(/FAIL {2}layer 2 moe.*expert 5/s);
  await expect(expect(healthy).not.toMatchGolden(golden)).rejects.toThrow(/to fail against.*PASS/s);
});

test.each([
  ["an inconclusive comparison", short, /INCONCLUSIVE/],
  ["a run that is not there", `${short}-absent`, /absent/],
  ["an unset variable", undefined, /takes two locations/],
])("%s fails the test with and without .not", async (_, candidate, message) => {
  await expect(expect(candidate).toMatchGolden(golden)).rejects.toThrow(message);
  await expect(expect(candidate).not.toMatchGolden(golden)).rejects.toThrow(message);
});

test("a match that needs a waiver says so", async () => {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const config = configWith([{ layer: 2, site: "moe", bound: 0.3, ...terms }]);
  await expect(faulty).toMatchGolden(golden, { config });
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("waived: layer 2 moe"));
});
