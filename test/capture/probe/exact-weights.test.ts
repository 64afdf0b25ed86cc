import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { packageFile } from "../../../harness/package.ts";
import { python } from "../../../scripts/environment.mjs";

test("a reference reads each format as its writer meant it, and refuses the others by name", async () => {
  const script = join(import.meta.dirname, "check_exact_weights.py");
  const { stdout } = await execa(python, ["-B", script], { env: { PYTHONPATH: packageFile(".") } });
  const { errors, refusals } = JSON.parse(stdout.split("\n").at(-1));
  expect(Object.keys(errors)).toHaveLength(9);
  expect(Object.entries(errors).filter(([, error]) => !(error < 1e-6))).toEqual([]);
  expect(refusals).toEqual(
    [/in awq/, /marlin-24/, /rotations/, /float8_e4m3fn values have no scales/, /no tile that fits/, /int8 values/].map(
      (words) => expect.stringMatching(words),
    ),
  );
});
