import { mkdirSync } from "node:fs";
import { expect, test } from "vitest";
import { openStoredRun } from "../../../goldens/run-folder/open.ts";
import { RunWriter } from "../../../goldens/run-folder/write.ts";
import { scratch } from "../../support/folders.ts";

test("a replay of the largest suite, with a production pass, opens again", async () => {
  const writer = new RunWriter(scratch());
  mkdirSync(writer.folder, { recursive: true });
  const cases = Array.from({ length: 10_000 }, (_, at) => ({
    name: `case-${at}`,
    promptIds: [at],
    promptLength: 1,
    steps: 1,
  }));
  for (const pass of ["decode", "production"] as const)
    for (const [at, { name }] of cases.entries()) {
      const top = [{ keys: [at, at + 1], logprobs: [-0.5, -1] }];
      writer.addGeneration(pass, { name, tokens: [at], logprobs: [-0.5], choices: [at + 1], top });
    }
  const facts = { engine: {}, provenance: {}, blocks: [], tokenText: {}, controls: [], notes: [] };
  await writer.finish({ kind: "replay", model: "made-up", cases, ...facts });

  const { generations, production } = await openStoredRun(writer.folder);
  for (const pass of [generations, production])
    expect([pass.length, pass.at(-1)]).toMatchObject([
      10_000,
      { promptIds: [9999], tokens: [9999], choices: [10_000] },
    ]);
});
