import { expect, test } from "vitest";
import { compare, verify } from "../../../api/index.ts";
import { packageFile } from "../../../harness/package.ts";

const [golden, candidate] = ["golden", "candidate"].map((side) => packageFile(`examples/runs/${side}`));

test("runs in format 1 open whole, and keep their verdict", async () => {
  for (const run of [golden, candidate]) expect(await verify({ run })).toMatchObject({ files: 16 });
  const { origin, coverage, findings } = await compare({ golden, candidate });
  expect([origin, coverage.blocks]).toEqual([
    { layer: 12, site: "moe", part: "output" },
    { checked: 28, total: 28 },
  ]);
  expect(findings.map(({ message }) => message)).toEqual([expect.stringContaining("expert 5")]);
});
