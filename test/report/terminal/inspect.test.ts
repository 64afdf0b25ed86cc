import { expect, test } from "vitest";
import { inspect } from "../../../api/inspect.ts";
import { packageFile } from "../../../harness/package.ts";
import { renderInspection } from "../../../report/terminal/inspect.ts";

test("it says what ran in production mode", async () => {
  const eager = await inspect({ run: packageFile("examples/runs/golden") });
  expect(renderInspection(eager)).toMatch(/^production +not run$/m);
  const manifest = { ...eager.manifest, compiled: [{ layer: 3, site: "moe" }] };
  expect(renderInspection({ ...eager, production: 2, manifest })).toMatch(
    /^production +the tokens of 2 cases; moe of layer 3$/m,
  );
});
