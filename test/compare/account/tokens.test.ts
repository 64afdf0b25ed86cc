import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { describe, expect, onTestFinished, test } from "vitest";
import { capture } from "../../../api/index.ts";
import { RunWriter } from "../../../goldens/run-folder/write.ts";
import { tokenRun } from "../../report/compare/comparisons.ts";
import { asResponse, saveFiles } from "../../support/files.ts";
import { hasShared, scratch, shared } from "../../support/folders.ts";
import { gives, throughEveryGate } from "../../support/gates.ts";
import { simulate } from "../../support/logits.ts";

const saved = (runs, temperature) => saveFiles({ "responses.jsonl": runs.map((run) => asResponse(run, temperature)) });
const runs = simulate();
const golden = await saved(runs);

/** The same lists, of which the sampler takes this rank at the steps that `where` accepts. */
const emitting = (rank, where) =>
  runs.map((run, prompt) => {
    const taken = run.top.map((_, step) => (where(prompt, step) ? rank : 0));
    const [tokens, logprobs] = ["keys", "logprobs"].map((side) => run.top.map((list, step) => list[side][taken[step]]));
    return { ...run, tokens, logprobs };
  });
const withLists = (change, given = runs) => given.map((run) => ({ ...run, top: run.top.map(change) }));

describe("a wrong sampler behind right logits", () => {
  test.each([
    ["always", () => true],
    ["once, at the last step", (prompt, step) => prompt === 3 && step === 23],
    ["once, at the first step", (prompt, step) => prompt === 0 && step === 0],
  ])("fails where it emits its 20th token %s", async (_, where) => {
    expect(await throughEveryGate(golden, await saved(emitting(19, where)))).toEqual(
      gives("fail", /look at its sampler/),
    );
  });

  test("is not held against a sampled response", async () => {
    const sampled = emitting(19, (_, step) => step === 20);
    expect(await throughEveryGate(golden, await saved(sampled, 0.8))).toEqual(gives("pass"));
  });

  test.each([
    [{ response_format: { type: "text" } }, "fail"],
    [{ min_tokens: 4 }, "inconclusive"],
  ])("does not pass where the request has %j", async (fields, verdict) => {
    const asked = (given) =>
      saveFiles({
        "r.jsonl": given
          .map((run) => asResponse(run))
          .map((own) => ({ ...own, request: { ...own.request, ...fields } })),
      });
    const wrong = emitting(19, (_, step) => step === 12);
    expect(await throughEveryGate(await asked(runs), await asked(wrong))).toEqual(gives(verdict));
  });

  test("fails on a server", async () => {
    let rank = 0;
    const server = createServer(async (request, response) => {
      if (request.url !== "/v1/completions") return response.writeHead(404).end("{}");
      const { prompt, max_tokens } = JSON.parse(await text(request));
      const steps = Array.from({ length: max_tokens }, (_, step) => {
        const [{ top }] = simulate({ seed: 100 * prompt[0] + prompt.length + step, prompts: 1, steps: 1, k: 50 });
        return top[0];
      });
      const [tokens, logprobs] = ["keys", "logprobs"].map((side) => steps.map((list) => list[side][rank]));
      response.end(JSON.stringify(asResponse({ tokens, logprobs, top: steps }).response));
    }).listen(0, "127.0.0.1");
    onTestFinished(() => server.close().closeAllConnections());
    await once(server, "listening");
    const prompts = join(await saveFiles({ "p.json": [1, 2, 3].map((id) => ({ prompt: [id, 5] })) }), "p.json");
    const target = { server: `http://127.0.0.1:${server.address().port}`, model: "m" };
    const { path } = await capture({ ...target, suite: prompts, steps: 16, out: join(scratch(), "golden") });
    const replay = async () => (await capture({ ...target, replay: path, out: join(scratch(), "run") })).path;
    expect(await throughEveryGate(path, await replay())).toEqual(gives("pass"));
    rank = 19;
    expect(await throughEveryGate(path, await replay())).toEqual(gives("fail"));
  });

  test.skipIf(!hasShared)("fails in a DeepSeek response that goes on with !!!!", async () => {
    const [trusted, port] = ["b200-tp4", "sm120"].map((name) => shared("corpus/logprobs/deepseek-v4", name));
    expect(await throughEveryGate(trusted, port)).toEqual(gives("pass"));
    const files = Object.fromEntries(readdirSync(port).map((name) => [name, readFileSync(join(port, name))]));
    const name = "completion_raw_intro_logprobs20.json";
    files[name] = JSON.parse(files[name]);
    const [choice] = files[name].response.choices;
    const { tokens, token_logprobs, top_logprobs } = choice.logprobs;
    [tokens[2], token_logprobs[2]] = Object.entries(top_logprobs[2]).sort(([, a], [, b]) => b - a)[19];
    for (let step = 3; step < tokens.length; step++)
      [tokens[step], token_logprobs[step], top_logprobs[step]] = ["token_id:3", -0.01, { "token_id:3": -0.01 }];
    choice.token_ids &&= tokens.map((token) => Number(token.split(":")[1]));
    expect(await throughEveryGate(trusted, await saveFiles(files))).toEqual(gives("fail", /step 2\b/));
  });
});

describe("broken top-k lists", () => {
  const onlyFirst = ({ keys, logprobs }) => ({ keys, logprobs: logprobs.map((own, at) => (at ? -Infinity : own)) });
  const lines = (given) => given.map((run) => JSON.stringify(asResponse(run)).replaceAll("null", "-Infinity"));
  const replaced = ({ keys, logprobs }) => ({ logprobs, keys: keys.map((id, rank) => (rank < 10 ? id : id + 1000)) });
  const cut = ({ keys, logprobs }) => ({ keys: keys.slice(0, 5), logprobs: logprobs.slice(0, 5) });

  test.each([
    ["ranks 2 to 20 at -inf", "fail", () => saveFiles({ "responses.jsonl": lines(withLists(onlyFirst)).join("\n") })],
    ["ranks 11 to 20 replaced", "fail", () => saved(withLists(replaced))],
    ["no lists", "inconclusive", () => saved(runs.map((run) => ({ ...run, top: undefined })))],
    ["no lists in one response", "inconclusive", () => saved(runs.with(2, { ...runs[2], top: undefined }))],
    ["5 of 20 entries", "inconclusive", () => saved(withLists(cut))],
  ])("%s: %s, and never identical", async (_, verdict, make) => {
    const candidate = await make();
    const [plain, exact] = [
      await throughEveryGate(golden, candidate),
      await throughEveryGate(golden, candidate, { exact: true }, ["--exact"]),
    ];
    expect([plain.verdict, exact.verdict]).toEqual([verdict, expect.not.stringMatching("pass")]);
    expect(plain.text + exact.text).not.toMatch(/(are|is) identical/);
  });

  test.each([
    ["minus infinity", (logprob, rank) => (rank ? -9999 : logprob)],
    ["above 0", (logprob) => logprob + 30],
  ])("lists that are %s behind a fork fail", async (_, change) => {
    const [first, ...rest] = emitting(1, (prompt, step) => prompt === 0 && step === 10);
    const top = first.top.map((list, step) => (step > 10 ? { ...list, logprobs: list.logprobs.map(change) } : list));
    const logprobs = first.logprobs.map((own, step) => (step > 10 ? change(own, 0) : own));
    expect(await throughEveryGate(golden, await saved([first, ...rest], 1))).toEqual(gives("pass"));
    expect(await throughEveryGate(golden, await saved([{ ...first, top, logprobs }, ...rest], 1))).toEqual(
      gives("fail"),
    );
  });

  test("shorter lists pass where the user asks for no more", async () => {
    const result = await throughEveryGate(golden, await saved(withLists(cut)), { topK: 5 }, ["--top-k", "5"]);
    expect(result).toEqual(gives("pass", /past the top 5/));
  });

  test("49 of a stored run's 50 entries at -inf fail", async () => {
    const store = async (generations) => {
      const writer = new RunWriter(scratch());
      for (const generation of generations) writer.addGeneration("decode", generation);
      const cases = generations.map(({ name, promptIds }) => ({ name, promptIds, promptLength: 2, steps: 24 }));
      const empty = { engine: {}, provenance: {}, blocks: [], controls: [], notes: [], tokenText: {} };
      await writer.finish({ kind: "golden", model: "made-up", ...empty, cases });
      return writer.folder;
    };
    const whole = simulate({ k: 50 });
    expect(await throughEveryGate(await store(whole), await store(withLists(onlyFirst, whole)))).toEqual(gives("fail"));
  });
});

test("a golden in which 4 of 5 responses are errors is inconclusive", async () => {
  const responses = runs.slice(0, 5).map((run) => asResponse(run));
  const failed = responses.map((own, at) => (at ? { ...own, response: { error: { message: "busy" } } } : own));
  const [ours, theirs] = [await saveFiles({ "r.jsonl": failed }), await saveFiles({ "r.jsonl": responses })];
  expect(await throughEveryGate(ours, theirs)).toEqual(gives("inconclusive"));
  expect(await throughEveryGate(theirs, ours)).toEqual(gives("inconclusive"));
});

test("a map of responses with a message in place of one is inconclusive", async () => {
  const folder = await saveFiles({ "r.json": { model: "m", a: asResponse(runs[0]).response, b: "timeout" } });
  expect(await throughEveryGate(folder, folder)).toEqual(gives("inconclusive", /entry "b"/));
});

test.each([
  ["hidden_states", [0.5, 1], [9.5, 1]],
  ["text", "Paris", ""],
])("a response whose %s differs passes only once that is left out", async (key, ...values) => {
  const pair = await Promise.all(
    values.map((value) =>
      saveFiles({ "r.json": { choices: [{ ...asResponse(runs[0]).response.choices[0], [key]: value }] } }),
    ),
  );
  expect(await throughEveryGate(...pair)).toEqual(gives("inconclusive", new RegExp(`--ignore ${key}`)));
  expect(await throughEveryGate(...pair, { ignore: [key] }, ["--ignore", key])).toEqual(gives("pass"));
});

test.each([
  ["its tokens' text", { text: (id) => `t${319 - id}` }],
  ["its checksum alone", { provenance: { "model.tokenizer": "b" } }],
])("another tokenizer, known by %s, does not pass", async (_, other) => {
  const ours = await tokenRun({ provenance: { "model.tokenizer": "a" } });
  expect(await throughEveryGate(ours, await tokenRun(other))).toEqual(gives("inconclusive", /another tokenizer/));
});
