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

const forms = {
  "a.txt": (amount) => "a\r\n\r\n".repeat(amount),
  "a.jsonl": (amount) => '{"prompt": "a"}\n'.repeat(amount),
  "a.json": (amount) => JSON.stringify(Array(amount).fill('a, \\"], ["\\')),
  "ids.json": (amount) => JSON.stringify(Array(amount).fill([1, 2]), null, 1),
  "chats.json": (amount) => JSON.stringify(Array(amount).fill(chat)),
};

test.each(Object.keys(forms))("%s may hold 10,000 prompts, and is not read far beyond them", async (name) => {
  expect(await read(name, forms[name](10_000))).toHaveLength(10_000);
  await expect(read(name, forms[name](10_001))).rejects.toThrow("more than 10,000 prompts");
  // A reader that got as far as the NUL would speak of the encoding.
  await expect(read(name, `${forms[name](100_000)}\0`)).rejects.toThrow("more than 10,000 prompts");
});

test("one prompt may be a list of more than 10,000 ids or messages", async () => {
  for (const entry of [1, chat[0]])
    expect(await read("a.json", JSON.stringify(Array(20_000).fill(entry)))).toHaveLength(1);
});

test.each([
  ["a.json", '{"prompts": [', '"a",'],
  ["a.json", "[", "1,"],
  ["a.json", "", "["],
  ["a.jsonl", "[", '"a",'],
])("%s that starts with %s and repeats %s is refused unparsed", async (name, start, repeated) => {
  await expect(read(name, start + repeated.repeat(2_100_000))).rejects.toThrow("values in one prompt");
});

test("characters and line ends survive the borders between the pieces of a file", async () => {
  const start = "a".repeat(2 ** 16 - 1);
  expect(await read("a.txt", `${start}é\nb`)).toEqual([{ prompt: `${start}é` }, { prompt: "b" }]);
  await expect(read("a.jsonl", `"${start.slice(2)}"\r\n{`)).rejects.toThrow("line 2 is not JSON");
  await expect(read("a.txt", Buffer.from("aé").subarray(0, 2))).rejects.toThrow("not UTF-8");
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

test("a file just over the limit is not said to be as large as the limit", async () => {
  const path = join(scratch(), "prompts.txt");
  writeFileSync(path, Buffer.alloc(64e6 + 1, "a"));
  await expect(readPrompts(path)).rejects.toThrow("is 64,000,001 bytes, and prompts may take 64 MB");
});
