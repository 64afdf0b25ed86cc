import { execa } from "execa";
import { expect, test } from "vitest";
import { packageFile } from "../../harness/package.ts";
import { goldens } from "../support/cli.ts";
import { scratch } from "../support/folders.ts";

test("the demo passes a healthy port of a pretrained model, and locates its planted fault", async () => {
  const cwd = scratch();
  // Its two threads would otherwise spin while another test has a core.
  const env = { OMP_WAIT_POLICY: "PASSIVE" };
  const { stdout } = await execa("node", [packageFile("examples/demo/demo.mjs")], { cwd, env });
  expect(stdout).toMatch(/\nPASS .*nearest to its limit: .*\nFAIL {2}layer 12 attn is the first block/s);
  expect(await goldens(["compare", "--layer", "12"], { cwd })).toMatchObject({
    exitCode: 1,
    stdout: expect.stringMatching(/a gain of 1\.0(29|3)/),
  });
}, 1_800_000);
