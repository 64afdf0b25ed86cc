import { readdirSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { afterAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { capture } from "../../../api/capture.ts";
import { promote } from "../../../api/promote.ts";
import { push } from "../../../api/store.ts";
import { readManifest } from "../../../goldens/run-folder/read-manifest.ts";
import { fetchRun } from "../../../goldens/stores/fetch.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { startHub } from "../../support/hub.ts";
import { startProxy } from "../../support/proxy.ts";
import { startS3 } from "../../support/s3.ts";
import { makeRun, wholeManifest } from "./runs.ts";

/** Of processes, for each kind of store. */
const pairs = Number(process.env.GOLDENS_RACES ?? 3);

const [s3, hub] = await Promise.all([startS3(scratch()), startHub()]);
const proxies = { s3: await startProxy(s3.env.AWS_ENDPOINT_URL), hf: await startProxy(hub.env.HF_ENDPOINT) };
const [golden, otherGolden, replay, otherReplay] = await Promise.all(
  ["golden", "golden", "replay", "replay"].map((kind, seed) => makeRun(seed, { kind })),
);
const rivals = [
  [golden, replay],
  [replay, otherReplay],
  [golden, otherGolden],
];
let places = 0;
const fresh = {
  s3: () => `${s3.bucket}/race-${places++}`,
  hf: () => `hf://datasets/team/race-${places++}/run`,
  folder: () => join(scratch(), "run"),
};
const heldIn = async (location) => wholeManifest(await fetchRun(location));

beforeEach(() => {
  const routes = { AWS_ENDPOINT_URL_S3: proxies.s3.url, HF_ENDPOINT: proxies.hf.url };
  const folders = { HF_HOME: scratch(), GOLDENS_CACHE: scratch() };
  for (const [name, value] of Object.entries({ ...s3.env, ...hub.env, ...routes, ...folders })) vi.stubEnv(name, value);
  for (const proxy of Object.values(proxies)) proxy.fault = () => undefined;
});
afterAll(() => Promise.all([s3, hub, proxies.s3, proxies.hf].map((server) => server.stop())));

describe.each(["folder", "s3", "hf"])("%s", (kind) => {
  test.each(kind === "folder" ? ["push", "pull"] : ["push"])(
    "of two processes that %s first, one wins and the other is refused",
    async (command) => {
      for (let pair = 0; pair < pairs; pair++) {
        const [runs, to] = [rivals[pair % rivals.length], fresh[kind]()];
        const ends = await Promise.all(runs.map((from) => goldens([command, from, to])));
        const codes = ends.map(({ exitCode }) => exitCode);
        expect(codes.toSorted()).toEqual([0, 2]);
        expect(ends[codes.indexOf(2)].stderr).toMatch(/holds another run|never replaces/);
        expect(await heldIn(to)).toBe(await wholeManifest(runs[codes.indexOf(0)]));
        if (kind === "folder") expect(readdirSync(dirname(to))).toEqual(["run"]);
      }
    },
  );

  test("of many first pushes in one process, one wins", async () => {
    const [runs, to] = [[golden, otherGolden, replay, otherReplay], fresh[kind]()];
    const ends = await Promise.allSettled(runs.map((from) => push({ from, to })));
    const winners = runs.filter((_, at) => ends[at].status === "fulfilled");
    expect(winners).toHaveLength(1);
    expect(await heldIn(to)).toBe(await wholeManifest(winners[0]));
  });

  test("two pushes of one run both succeed", async () => {
    const to = fresh[kind]();
    await Promise.all([golden, golden].map((from) => push({ from, to })));
    expect(await heldIn(to)).toBe(await wholeManifest(golden));
  });

  test.each([
    ["a run", [replay]],
    ["nothing", []],
  ])("two replacements of %s each name what they replaced", async (_, before) => {
    const to = fresh[kind]();
    for (const from of before) await push({ from, to });
    const ends = await Promise.all([golden, otherGolden].map((from) => push({ from, to, replace: true })));
    const held = await Promise.all([to, ...ends.flatMap(({ previous }) => previous ?? [])].map(heldIn));
    expect(held.sort()).toEqual((await Promise.all([golden, otherGolden, ...before].map(wholeManifest))).sort());
  });

  test("a replay never displaces a golden that came while it was on its way", async () => {
    const to = fresh[kind]();
    await push({ from: replay, to });
    await Promise.allSettled([golden, otherReplay].map((from) => push({ from, to, replace: true })));
    expect(await heldIn(to)).toBe(await wholeManifest(golden));
  });

  test("two first promotions lose no golden", async () => {
    const [runs, to] = [[golden, otherGolden], fresh[kind]()];
    const ends = await Promise.allSettled(runs.map((run) => promote({ run, golden: to })));
    const promoted = runs.filter((_, at) => ends[at].status === "fulfilled");
    expect(promoted, ends.map(({ reason }) => reason).join()).not.toEqual([]);
    const held = await Promise.all([to, ...ends.flatMap(({ value }) => value?.previous ?? [])].map(heldIn));
    expect(held.sort()).toEqual((await Promise.all(promoted.map(wholeManifest))).sort());
  });
});

test.each(["s3", "hf"])("%s refuses a replay's last request if a golden came just before it", async (kind) => {
  const to = fresh[kind]();
  await push({ from: replay, to });
  proxies[kind].fault = async ({ method, path }) => {
    if (method === "GET" || !/manifest.json|commit/.test(path)) return;
    proxies[kind].fault = () => undefined;
    await push({ from: golden, to, replace: true });
  };
  await expect(push({ from: otherReplay, to, replace: true })).rejects.toThrow("never replaces");
  expect(await heldIn(to)).toBe(await wholeManifest(golden));
});

test.each([412, 501])("an S3 server that answers If-Match with %i still takes a replacement", async (status) => {
  const to = fresh.s3();
  await push({ from: golden, to });
  proxies.s3.fault = ({ headers }) => (headers["if-match"] ? { status } : undefined);
  await push({ from: otherGolden, to, replace: true });
  expect(await heldIn(to)).toBe(await wholeManifest(otherGolden));
});

test.each([
  ["golden", golden],
  ["replay", replay],
])("a capture leaves a %s that came while it ran, and keeps its own run", async (_, from) => {
  const out = fresh.folder();
  const server = createServer(async (request, response) => {
    await push({ from, to: out });
    const logprobs = { tokens: ["token_id:1"], token_logprobs: [-1], top_logprobs: [{ "token_id:1": -1 }] };
    const answer = request.method === "GET" ? { data: [{ id: "served" }] } : { choices: [{ text: "a", logprobs }] };
    response.writeHead(200, { "Content-Type": "application/json" }).end(JSON.stringify(answer));
  });
  await new Promise((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}`;
  const { message } = await capture({ server: url, out, suite: "smoke", steps: 1 }).catch((error) => error);
  expect(message).toContain("during this capture");
  expect(await heldIn(out)).toBe(await wholeManifest(from));
  expect((await readManifest(/is in (.*)\.$/.exec(message)[1])).model).toBe("served");
});
