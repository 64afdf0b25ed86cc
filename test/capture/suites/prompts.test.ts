import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { builtinSuite } from "../../../capture/suites/builtin.ts";
import { inGroups, tokenizeCases } from "../../../capture/suites/cases.ts";
import { readPrompts } from "../../../capture/suites/prompt-file.ts";
import { resolveSuite } from "../../../capture/suites/resolve.ts";
import { scratch } from "../../support/folders.ts";

function read(name, content) {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return readPrompts(path);
}

const chat = [{ role: "user", content: "hi" }];

test.each([
  ["a.txt", "one\n\ntwo\n", [{ prompt: "one" }, { prompt: "two" }]],
  ["a.txt", "\ufeffone\r\n \r\ntwo", [{ prompt: "one" }, { prompt: "two" }]],
  ["a.jsonl", '{"prompt": "one", "label": 3}\r\n\r\n[1, 2]', [{ prompt: "one" }, { ids: [1, 2] }]],
  ["a.JSONL", `{"name": 7, "messages": ${JSON.stringify(chat)}}`, [{ name: "7", messages: chat }]],
  ["a.json", '["one", {"prompt_token_ids": [3]}]', [{ prompt: "one" }, { ids: [3] }]],
  ["a.json", "[1, 2, 3]", [{ ids: [1, 2, 3] }]],
  ["a.json", JSON.stringify(chat), [{ messages: chat }]],
])("%s with %j", async (name, content, specs) => {
  expect(await read(name, content)).toEqual(specs);
});

test.each([
  ["a.jsonl", '"one"\n{oops}', /a.jsonl, line 2 is not JSON/],
  ["a.jsonl", '{"question": "why"}', /line 1 has no prompt, text, messages or ids/],
  ["a.jsonl", "[1.5]", /ids.0/],
  ["a.txt", "\n\n", /holds no prompts/],
  ["a.txt", Buffer.from("\ufeffone", "utf16le"), /not UTF-8/],
  ["a.txt", Buffer.from("one", "utf16le"), /not UTF-8/],
])("refuses %s with %j", async (name, content, message) => {
  await expect(read(name, content)).rejects.toThrow(message);
});

test("an empty file is no prompt", async () => {
  const folder = scratch();
  writeFileSync(join(folder, "a.txt"), "");
  await expect(resolveSuite({ folder }, folder)).rejects.toThrow("a.txt is empty");
});

test("at GLM-5.2's limits the default suite has three chunks beyond the indexer's top-k", () => {
  const long = builtinSuite("default", { longest: 32736, chunk: 2048, indexTopk: 2048 }).find(
    ({ name }) => name === "long",
  );
  expect(long.tokens).toBeGreaterThan(2 * 2048);
});

test("cases that the engine cannot hold are refused before it loads", async () => {
  const plan = (spec) =>
    tokenizeCases([{ name: "a", ...spec }], async () => [], { steps: 4, maxLength: 6, vocabulary: 10 });
  await expect(plan({ ids: [1, 2, 3] })).rejects.toThrow(/needs 3 \+ 4 positions, and the engine holds 6/);
  await expect(plan({ ids: [10] })).rejects.toThrow(/holds token 10/);
});

test("groups run shortest first", () => {
  const cases = [
    [9, "a"],
    [2, "b", "g"],
    [1, "c"],
    [5, "d", "g"],
  ].map(([promptLength, name, group]) => ({ name, promptLength, group, steps: 1 }));
  expect(inGroups(cases).map((group) => group.map(({ name }) => name).join(""))).toEqual(["c", "bd", "a"]);
});
