import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { capture, compare } from "../../../api/index.ts";
import { generateFromServer } from "../../../capture/server/generate.ts";
import { compareTokens } from "../../../compare/tokens/compare-tokens.ts";
import { readResponse } from "../../../goldens/logprobs/response.ts";
import { listsOf } from "../../../goldens/logprobs/top-table.ts";
import { startGroup } from "../../../harness/process.ts";
import { cpuEngine, cpuEnv, mlaEngine, python, vllmVersion } from "../../../scripts/environment.mjs";
import { goldens } from "../../support/cli.ts";
import { hasShared, scratch, shared } from "../../support/folders.ts";
import { cpuTarget, mlaModel } from "../../support/vllm.ts";

const key = "dummy-key-for-tests";
const bytes = (text) => [...Buffer.from(text)];
const prompts = [
  { name: "text", prompt: "def merge(left, right", steps: 12 },
  { name: "ids", prompt: bytes("import os\nimport "), steps: 12 },
];

async function freePort() {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address();
  await once(probe.close(), "close");
  return port;
}

describe.skipIf(!hasShared)("a real vLLM server", () => {
  let server: ReturnType<typeof startGroup>;
  let url: string;
  let golden: Awaited<ReturnType<typeof generateFromServer>>;
  const notices = [];

  beforeAll(async () => {
    const port = await freePort();
    url = `http://127.0.0.1:${port}`;
    const flags = { ...cpuEngine, ...mlaEngine, host: "127.0.0.1", port, served_model_name: "dense" };
    server = startGroup(
      [
        ...[python, "-m", "vllm.entrypoints.cli.main", "serve", shared("zoo/model-dense"), "--enforce-eager"],
        ...Object.entries(flags).map(
          ([name, value]) => `--${name}=${typeof value === "object" ? JSON.stringify(value) : value}`,
        ),
      ],
      { all: true, env: { ...cpuEnv, TORCH_COMPILE_DISABLE: "1", HF_HUB_OFFLINE: "1", VLLM_API_KEY: key } },
    );
    while (!(await fetch(`${url}/health`).catch(() => undefined))?.ok) {
      const ended = await Promise.race([server.process, sleep(250)]);
      if (ended) throw new Error(`vLLM did not start:\n${ended.all.slice(-4000)}`);
    }
    vi.stubEnv("OPENAI_API_KEY", key);
    golden = await generateFromServer({ url: `${url}/v1/`, prompts, topK: 50, onNotice: (text) => notices.push(text) });
  });
  afterAll(() => server?.end());

  test("gives greedy ids, their text and as many logprobs as the server allows", () => {
    expect(golden).toMatchObject({ model: "dense", version: expect.stringContaining(vllmVersion) });
    expect(notices).toEqual([expect.stringContaining("only the top 20")]);
    expect(golden.generations[0].promptIds).toEqual(bytes(prompts[0].prompt));
    for (const { tokens, logprobs, top: table, text } of golden.generations) {
      const top = listsOf(table);
      expect(tokens).toEqual(bytes(text));
      expect(tokens.map((id) => golden.tokenText[id]).join("")).toBe(text);
      expect(logprobs).toEqual(top.map((list) => Math.max(...list.logprobs)));
      expect(top).toHaveLength(12);
      for (const { keys } of top) expect([20, 21]).toContain(keys.filter((id) => id in golden.tokenText).length);
    }
  });

  test("joins with the same server's response keyed by text", async () => {
    const response = await fetch(`${url}/v1/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${key}` },
      body: JSON.stringify({ prompt: prompts[0].prompt, max_tokens: 12, temperature: 0, logprobs: 5 }),
    });
    const [byText] = readResponse(await response.json(), { source: url, prompts: [], tokenText: {} });
    const result = compareTokens({
      golden: golden.generations.slice(0, 1),
      candidate: [{ ...byText, name: "text" }],
      tokenText: golden.tokenText,
      topK: 5,
    });
    expect(byText.tokens[0]).toBeTypeOf("string");
    expect(result).toMatchObject({ verdict: "pass", stepsCompared: 12, identical: true });
  });

  test("follows forced tokens as the server's own prompt logprobs do", async () => {
    const [prompt, forced] = [bytes("class Reader:\n    def "), bytes("read(self, size~):")];
    const { generations } = await generateFromServer({
      url,
      prompts: [{ name: "a", prompt, steps: 1, forced }],
      topK: 20,
    });
    const response = await fetch(`${url}/v1/completions`, {
      method: "POST",
      headers: { "content-type": "application/json", authorization: `Bearer ${key}` },
      body: JSON.stringify({
        prompt: [...prompt, ...forced],
        max_tokens: 0,
        echo: true,
        logprobs: 20,
        return_tokens_as_token_ids: true,
      }),
    });
    const [echo] = readResponse(await response.json(), { source: url, prompts: [], tokenText: {} });
    const tail = (steps) => steps.slice(-forced.length);
    const scored = {
      name: "a",
      tokens: tail(echo.tokens),
      logprobs: tail(echo.logprobs),
      top: tail(listsOf(echo.top)),
    };
    expect(generations[0].choices).not.toEqual(forced);
    const result = compareTokens({ golden: [scored], candidate: generations, format: "bfloat16" });
    expect(result).toMatchObject({ verdict: "pass", stepsCompared: forced.length });
    expect(result.kl.max).toBeLessThan(0.1);
  });

  test("capture --server records a golden, and replays it and a golden of ours", async () => {
    const [served, again, ours, replay] = ["served", "again", "ours", "replay"].map((name) => join(scratch(), name));
    const record = (...flags) => goldens(["capture", "--server", url, ...flags]);
    expect(await record("--suite", "smoke", "--steps", "6", "--out", served)).toMatchObject({ exitCode: 0 });
    expect(await record("--replay", served, "--out", again)).toMatchObject({ exitCode: 0 });
    expect(await compare({ golden: served, candidate: again })).toMatchObject({
      verdict: "pass",
      tokens: { stepsCompared: 12 },
    });
    expect(readFileSync(join(served, "manifest.json"), "utf8")).not.toContain(key);

    await capture({ ...cpuTarget({ model: mlaModel, backend: "transformers" }), suite: "smoke", steps: 16, out: ours });
    const { exitCode, stderr } = await record("--replay", ours, "--out", replay);
    expect(exitCode, stderr).toBe(0);
    expect((await compare({ golden: ours, candidate: replay })).verdict).toBe("inconclusive");
    expect(await compare({ golden: ours, candidate: replay, tokensOnly: true })).toMatchObject({
      verdict: "pass",
      tokens: { stepsCompared: 32 },
      coverage: { gaps: expect.arrayContaining(["blocks (only tokens were compared)"]) },
    });
    expect((await record("--replay", ours, "--case", "code", "--case", "typo", "--out", replay)).stderr).toMatch(
      /has no case "typo"/,
    );
  });

  test("passes on the server's reason for a refusal", async () => {
    const long = [{ name: "long", prompt: "x".repeat(2000), steps: 1 }];
    await expect(generateFromServer({ url, prompts: long, topK: 5 })).rejects.toThrow(/prompt long: .* 400: .*1024/);
    await expect(generateFromServer({ url, model: "other", prompts, topK: 5 })).rejects.toThrow(/404: .*other/);
    vi.stubEnv("OPENAI_API_KEY", "another-dummy-key");
    await expect(generateFromServer({ url, prompts, topK: 5 })).rejects.toThrow(/401.*Set OPENAI_API_KEY/);
    vi.stubEnv("OPENAI_API_KEY", key);
  });
});
