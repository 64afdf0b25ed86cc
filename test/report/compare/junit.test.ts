import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { renderComparisonJunit } from "../../../report/compare/junit.ts";
import { toolsFolder } from "../../../scripts/environment.mjs";
import { comparisons } from "./comparisons.ts";

const all = await comparisons();
const xmllint = (name, ...args) =>
  execa("xmllint", ["--nonet", ...args, "-"], { input: renderComparisonJunit(all[name]) });
const ask = async (name, path) => (await xmllint(name, "--xpath", path)).stdout;

test.each(Object.keys(all))("%s: follows Jenkins's schema, and is red unless it passes", async (name) => {
  await xmllint(name, "--noout", "--schema", join(toolsFolder, "junit", "junit-10.xsd"));
  const counted = "concat(count(//testcase), ' ', count(//failure), ' ', count(//error))";
  expect(await ask(name, "concat(/*/@tests, ' ', /*/@failures, ' ', /*/@errors)")).toBe(await ask(name, counted));
  expect(await ask(name, "count(//failure | //error) = 0")).toBe(String(all[name].verdict === "pass"));
});

test("each block, prompt and loose tensor is a case", async () => {
  expect(await ask("fail", "count(//testcase[@classname='goldens.blocks'])")).toBe("8");
  expect(await ask("fail", "count(//testcase[starts-with(@name, 'prompt ')])")).toBe("2");
  expect(await ask("fail", "string(//testcase[@name='layer 2 moe']/failure/@message)")).toContain("expert 5");
  expect(await ask("tensors", "count(//testcase[@classname='goldens.tensors']/failure)")).toBe("1");
});

test("a waived block is skipped, with its finding and its reason", async () => {
  expect(await ask("waived", "string(//testcase[@name='layer 2 moe']/skipped/@message)")).toMatch(/^waived: .*1\.20/);
  expect(await ask("waived", "string(//testcase[@classname='goldens.waivers'])")).toContain("a known kernel");
});

test("markup stays text", async () => {
  expect(await ask("markup", "count(//img)")).toBe("0");
  expect(await ask("markup", "string(//testcase[starts-with(@name, 'prompt <')]/@name)")).toContain(
    '"planted"></details>]]>&amp;',
  );
});
