import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { compare } from "../../../api/compare.ts";
import { packageFile } from "../../../harness/package.ts";
import { judgeReplay } from "../../../nightly/run/replay.ts";
import { renderJson } from "../../../report/json.ts";
import { scratch } from "../../support/folders.ts";

// The example's candidate stands in for a replay.
vi.mock("../../../capture/capture.ts", () => ({
  async captureRun({ out }) {
    cpSync(packageFile("examples/runs/candidate"), out, { recursive: true });
    return { path: out, manifest: { provenance: {} } };
  },
}));

test("the stored comparison names the golden's store and no local folder, and keeps a NaN", async () => {
  const [cached, folder] = [packageFile("examples/runs/golden"), scratch()];
  const runner = {
    goldenLocation: "s3://team/golden",
    compare: async (golden, candidate) => ({ ...(await compare({ golden, candidate })), figure: Number.NaN }),
    renderJson,
  };
  expect(await judgeReplay(runner, cached, {}, folder)).toMatchObject({ status: "fail", origin: "layer 12 moe" });
  const text = readFileSync(join(folder, "comparison.json"), "utf8");
  expect(JSON.parse(text)).toMatchObject({
    golden: { location: "s3://team/golden" },
    candidate: { location: "replay" },
    figure: "NaN",
  });
  for (const local of [cached, folder]) expect(text).not.toContain(local);
});
