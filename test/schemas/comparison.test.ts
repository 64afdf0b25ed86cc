import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { compare } from "../../api/compare.ts";
import { renderJson } from "../../report/json.ts";
import { comparisonSchema, schemaPath } from "../../scripts/schema.mjs";
import { comparisons } from "../report/compare/comparisons.ts";
import { hasShared, shared } from "../support/folders.ts";

const published = JSON.parse(readFileSync(schemaPath, "utf8"));
const validate = new Ajv({ allowUnionTypes: true }).compile(published);
const problems = (result) => (validate(JSON.parse(renderJson(result))) ? [] : validate.errors);
const all = await comparisons();

test("the published schema is that of the types", () => {
  expect(published, "run `node scripts/schema.mjs`").toEqual(comparisonSchema());
});

test.each(Object.keys(all))("%s follows it", (name) => expect(problems(all[name])).toEqual([]));

test.skipIf(!hasShared)("so does a comparison of real logprobs", async () => {
  const [golden, candidate] = ["b200-tp4", "sm120"].map((name) => shared("corpus", "logprobs", "deepseek-v4", name));
  expect(problems(await compare({ golden, candidate }))).toEqual([]);
});

test("it takes an infinite figure, and refuses what the types refuse", () => {
  expect(problems({ ...all.fail, coverage: { ...all.fail.coverage, smallestGain: Infinity } })).toEqual([]);
  for (const change of [{ verdict: "ok" }, { origin: { layer: "2" } }, { summary: undefined }, { unknown: 1 }])
    expect(problems({ ...all.fail, ...change })).not.toEqual([]);
});
