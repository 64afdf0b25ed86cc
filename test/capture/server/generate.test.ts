import { once } from "node:events";
import { createServer, type Server } from "node:http";
import { text } from "node:stream/consumers";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { generateFromServer } from "../../../capture/server/generate.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";

// These stand-ins cover what a real vLLM never does; vllm.test.ts covers the rest.
let server: Server;
async function serve(answer) {
  server = createServer(async (request, response) => {
    const reply = answer(request, JSON.parse((await text(request)) || "{}"));
    if (reply) response.writeHead(reply[0], reply[2]).end(JSON.stringify(reply[1]));
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  return `http://127.0.0.1:${server.address().port}`;
}
beforeEach(() => void vi.stubEnv("OPENAI_API_KEY", "k3y"));
afterEach(() => void server.close().closeAllConnections());

const job = { model: "m", topK: 50, prompts: [{ name: "a", prompt: [1], steps: 1, forced: [2] }] };

test("a strict server that knows only text runs freely, and says so", async () => {
  const url = await serve(({ url }, body) => {
    if (url !== "/v1/completions") return [404, {}];
    if (body.ignore_eos) return [400, { error: { message: "Unrecognized request argument supplied: ignore_eos" } }];
    if (body.logprobs > 5) return [400, { message: "logprobs must be less than or equal to 5" }];
    return [
      200,
      { choices: [{ text: "x", logprobs: { tokens: ["x"], token_logprobs: [-1], top_logprobs: [{ x: -1 }] } }] },
    ];
  });
  const onNotice = vi.fn();
  const { generations, version } = await generateFromServer({ ...job, url, onNotice });
  expect(generations).toMatchObject([{ name: "a", promptIds: [1], tokens: ["x"], logprobs: [-1] }]);
  expect([generations[0].choices, version]).toEqual([undefined, undefined]);
  expect(onNotice.mock.calls.join()).toMatch(/as text.*top 5.*ran freely/);
});

test.each([
  [[200, { choices: [{ text: "x", logprobs: null }] }], /holds no logprobs/],
  [[200, { hello: 1 }], /answer of .* is not valid/],
  [[307, {}, { location: "/elsewhere" }], /answered 307/],
  [[400, { message: "logprobs must be at most 50" }], /answered 400/],
  [[500, { message: "bad key k3y \u001b[2J" }], /bad key \[hidden\] \\u001b/],
  [undefined, /did not answer within 0.5 s/],
])("the answer %j is an error", async (reply, message) => {
  const url = await serve(() => reply);
  await expect(generateFromServer({ ...job, url, timeoutSeconds: reply ? 300 : 0.5 })).rejects.toThrow(message);
});

test("several models need a name", async () => {
  const url = await serve(() => [200, { data: [{ id: "a" }, { id: "b" }] }]);
  await expect(generateFromServer({ ...job, url, model: undefined })).rejects.toThrow(/2 models \(a, b\)/);
});

test("a signal stops the request", async () => {
  const stop = new AbortController();
  const url = await serve(() => stop.abort(new Error("stopped")));
  await expect(generateFromServer({ ...job, url, signal: stop.signal })).rejects.toThrow("stopped");
});

test("a time limit on a capture is said in one line", async () => {
  const url = await serve(() => undefined);
  const flags = ["--server", url, "--model", "m", "--timeout", "0.3", "--out", scratch()];
  expect(await goldens(["capture", ...flags])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/\ngoldens: the time limit passed$/),
  });
});

test("a dropped connection and a bad address are named, without credentials", async () => {
  const url = await serve((request) => void request.socket.destroy());
  await expect(generateFromServer({ ...job, url })).rejects.toThrow(/cannot reach http:\/\/127.0.0.1/);
  await expect(generateFromServer({ ...job, url: url.slice(7) })).rejects.toThrow(/must start with http/);
  const withPassword = generateFromServer({ ...job, url: url.replace("//", "//me:pw@") });
  await expect(withPassword).rejects.toThrow(/^the server's address holds credentials[^@]*$/);
});
