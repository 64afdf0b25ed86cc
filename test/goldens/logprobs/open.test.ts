import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parsePythonJson } from "../../../goldens/logprobs/python-json.ts";
import { listsOf } from "../../../goldens/logprobs/top-table.ts";
import { openRun } from "../../../goldens/open.ts";
import { GoldensError } from "../../../harness/errors.ts";
import { hasShared, scratch, shared } from "../../support/folders.ts";

const logprobs = { tokens: ["a", "b"], token_logprobs: [-0.5, -1], top_logprobs: [{ a: -0.5, c: -2 }, { b: -1 }] };
const completion = (fields = {}, choice = {}) => ({
  choices: [{ text: "ab", logprobs: { ...logprobs, ...fields }, ...choice }],
});
const expected = {
  text: "ab",
  tokens: ["a", "b"],
  logprobs: [-0.5, -1],
  top: [
    { keys: ["a", "c"], logprobs: [-0.5, -2] },
    { keys: ["b"], logprobs: [-1] },
  ],
};
const line = JSON.stringify(completion());

function save(content, name = "run.json", folder = scratch()) {
  writeFileSync(join(folder, name), typeof content === "string" ? content : JSON.stringify(content, null, 1));
  return join(folder, name);
}
const withLists = ({ generations }) => generations.map((one) => ({ ...one, top: one.top && listsOf(one.top) }));
const read = async (...file) => withLists(await openRun(save(...file)));

describe("layouts", () => {
  test.each([
    ["a list", [completion(), completion()], ["response", "response 2"]],
    ["JSON Lines with a BOM, CRLF and blank lines", `\uFEFF\r\n${line}\r\n\r\n${line}\r\n`, ["response", "response 2"]],
    ["a list with a failed response", [completion(), { error: "busy" }, completion()], ["response", "response 3"]],
    ["a list under a key", { model: "m", results: [{ name: "x", response: completion() }] }, ["x"]],
    ["a map by name", { x: completion(), y: { response: completion() } }, ["x", "y"]],
    ["a batch line", { custom_id: "x", error: null, response: { status_code: 200, body: completion() } }, ["x"]],
  ])("%s", async (_, content, names) => {
    expect(await read(content)).toMatchObject(names.map((name) => ({ name, ...expected })));
  });

  test("a file with any name is known by its content", async () => {
    expect(await read(line, "out.txt")).toMatchObject([expected]);
  });

  test("a chat response, with its messages as the prompt", async () => {
    const top_logprobs = [
      { token: "token_id:5", logprob: -0.1 },
      { token: "token_id:6", logprob: -9999 },
    ];
    const choice = { message: { content: "a" }, logprobs: { content: [{ ...top_logprobs[0], top_logprobs }] } };
    const request = { messages: [{ role: "user", content: "hi" }] };
    expect(await read({ request, response: { prompt_token_ids: [9], choices: [choice] } })).toMatchObject([
      { prompt: "user: hi", promptIds: [9], tokens: [5], top: [{ keys: [5, 6], logprobs: [-0.1, -9999] }] },
    ]);
  });

  test("each choice gets its own prompt", async () => {
    const choices = [3, 0, 1, 2].map((index) => completion({}, { index }).choices[0]);
    const generations = await read({ request: { prompt: [[1], [2]], n: 2 }, response: { choices } });
    expect(generations.map(({ promptIds }) => promptIds)).toEqual([[2], [1], [1], [2]]);
  });

  test("token ids replace text only where no list is keyed by text", async () => {
    const ids = { token_ids: [7, 8] };
    const run = await openRun(save([completion({}, ids), completion({ top_logprobs: [null, {}] }, ids)]));
    expect(withLists(run)).toMatchObject([expected, { tokens: [7, 8], top: undefined }]);
    expect(run.tokenText).toEqual({ 7: "a", 8: "b" });
  });

  test("null is NaN, except for the first token of an echo", async () => {
    const [echo] = await read(
      completion({ tokens: ["a", "b", "c"], token_logprobs: [null, -1, null], top_logprobs: [] }),
    );
    expect(echo).toMatchObject({ tokens: ["b", "c"], logprobs: [-1, Number.NaN] });
  });

  test("a folder skips other files and says which responses failed", async () => {
    const folder = scratch();
    save(completion(), "a.json", folder);
    save({ response: { error: { message: "overloaded" } } }, "b.json", folder);
    save({ tokens: [1], choices: ["A", "B"] }, "c.json", folder);
    save("# notes", "d.md", folder);
    expect(await openRun(folder)).toMatchObject({
      cases: [{ name: "a" }],
      unread: [{ what: expect.stringMatching(/b\.json$/) }],
    });
  });

  test("a fixture's prompt logprobs count as unread, until they are ignored", async () => {
    const path = save([[[1], "a", [{ 1: -1 }], [null, { 5: -2 }]]]);
    expect((await openRun(path)).unread).toMatchObject([{ what: expect.stringContaining("prompt_logprobs") }]);
    expect((await openRun(path, { ignore: ["prompt_logprobs"] })).unread).toEqual([]);
  });

  test("other JSON is not claimed", async () => {
    await expect(openRun(save({ a: 1 }))).rejects.toThrow("is not a capture");
  });
});

test("a file of many windows is read whole, and refused when cut short", async () => {
  const list = (step) => Array.from({ length: 400 }, (_, rank) => `"${"é".repeat(40)}${rank}":${-step - rank / 10}`);
  const steps = Array.from({ length: 900 }, (_, step) => step);
  const lists = steps.map((step) => `{${list(step)}}`);
  const text = JSON.stringify(completion({ tokens: steps, token_logprobs: steps, top_logprobs: ["@"] })).replace(
    '"@"',
    lists.join(),
  );
  const [{ top }] = await read(text);
  expect(top.map(({ keys, logprobs }) => [keys.length, keys[399].slice(39), logprobs[399]])).toEqual(
    steps.map((step) => [400, "é399", -step - 39.9]),
  );
  await expect(read(text.slice(0, -9))).rejects.toThrow(GoldensError);
});

describe("bad files", () => {
  test.each([
    [line.slice(0, -9), /run.json is not valid JSON, or is cut short/],
    [`${line}\n${line}\n${line.slice(0, -9)}`, /run.json is cut short/],
    [`${line}\n\n${line.slice(9)}\n`, /run.json line 3 is not valid JSON/],
    [`${line}\n${line.replace("]}}", "]} x}")}`, new RegExp(`line 2 .* near byte ${2 * line.length - 1} of the file`)],
    [line.replace('"c"', '"\\x"'), /run.json is not valid JSON.* in the token "\\x"/],
    [completion({ top_logprobs: [{}, 555_555_555] }), /a number where a top-k list belongs/],
    [completion({ content: [{ token: "a", logprob: 0, top_logprobs: [{ b: 0 }, { c: 0 }] }] }), /content.0: expected/],
    [completion({ tokens: ["a"] }), /2 logprobs but 1 tokens/],
    [completion({ top_logprobs: [{ a: "-1" }, {}] }), /top_logprobs.0: expected tokens with their logprobs/],
    [completion({}, { logprobs: null }), /no logprobs. Ask for them/],
    [{ choices: [{ delta: { content: "a" }, logprobs: null }] }, /chunk of a stream/],
  ])("%#", async (content, message) => {
    await expect(read(content)).rejects.toThrow(message);
  });

  test.each([
    ["UTF-16", Buffer.from(`\uFEFF${line}\n${line}\n`, "utf16le")],
    ["Latin-1 in a list", Buffer.from(line.replace('"c"', '"é"'), "latin1")],
  ])("%s is refused as such", async (_, bytes) => {
    const path = save("");
    writeFileSync(path, bytes);
    await expect(openRun(path)).rejects.toThrow(/run.json is not UTF-8/);
  });

  test("an oversized file is refused unread", async () => {
    const path = save(line);
    truncateSync(path, 9e9);
    await expect(openRun(path)).rejects.toThrow(/over the limit of 8(.0)? GB/);
  });

  test("a mutated file is read or refused by name", async () => {
    const folder = scratch();
    const sound = JSON.stringify([
      { request: { prompt: "p" }, response: completion() },
      [[1], "a", [{ 1: { logprob: -1 } }]],
    ]);
    const piece = fc.constantFrom("", "null", "NaN", "[]", "{}", '"', "\n", "-1", "[", "}", ",", '"x"');
    await fc.assert(
      fc.asyncProperty(fc.nat(sound.length), fc.nat(12), piece, async (at, length, inserted) => {
        try {
          const run = await openRun(save(sound.slice(0, at) + inserted + sound.slice(at + length), "f.json", folder));
          for (const { tokens, logprobs, top = tokens } of withLists(run)) {
            expect([logprobs.length, top.length]).toEqual([tokens.length, tokens.length]);
          }
        } catch (error) {
          expect(error).toBeInstanceOf(GoldensError);
          expect(error.message).toContain("f.json");
        }
      }),
      { seed: 1, numRuns: 1500 },
    );
  });
});

test("Python's literals are read, and the same words inside strings are kept", () => {
  fc.assert(
    fc.property(fc.array(fc.constantFrom("NaN", "-Infinity", '"', "\\", " ", "\n")), (parts) => {
      const text = parts.join("");
      expect(parsePythonJson(`[${JSON.stringify(text)}, NaN, -Infinity]`, "f")).toEqual([text, null, -Infinity]);
    }),
    { seed: 1 },
  );
});

test.skipIf(!hasShared).each([
  ["logprobs/deepseek-v4/b200-tp4", 5, 315],
  ["logprobs/deepseek-v4/b200-tp2", 5, 344],
  ["logprobs/deepseek-v4/sm120", 5, 319],
  ["logprobs/openai-chat", 2, 57],
  ["logprobs/vllm-fixtures/pixtral_chat.json", 3, 104],
  ["tensors/kimi-k2.6/kimi-k2.6-vllm-golden.safetensors", 12, 384],
])("%s holds %i prompts and %i steps", async (path, prompts, steps) => {
  const { generations, notes } = await openRun(shared("corpus", path));
  expect([generations.length, generations.flatMap(({ top }) => listsOf(top)).length, notes]).toEqual([
    prompts,
    steps,
    [],
  ]);
  for (const { logprobs } of generations) expect(logprobs.every((value) => value <= 0 && value > -10)).toBe(true);
});
