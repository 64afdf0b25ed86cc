import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeEach, describe, expect, test, vi } from "vitest";
import { exportBlocks } from "../../../api/export.ts";
import { openLocation } from "../../../api/runs.ts";
import { pull, push } from "../../../api/store.ts";
import { verify } from "../../../api/verify.ts";
import { readManifest } from "../../../goldens/run-folder/read-manifest.ts";
import { fetchRun } from "../../../goldens/stores/fetch.ts";
import { parseHubLocation } from "../../../goldens/stores/hub-client.ts";
import { openStore } from "../../../goldens/stores/open.ts";
import { checkPushable, pushRun } from "../../../goldens/stores/push.ts";
import { runId } from "../../../goldens/stores/remote-run.ts";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { startHub } from "../../support/hub.ts";
import { startProxy } from "../../support/proxy.ts";
import { startS3 } from "../../support/s3.ts";
import { makeRun, wholeManifest } from "./runs.ts";

const [s3, hub, first, second] = await Promise.all([startS3(scratch()), startHub(), makeRun(1), makeRun(2)]);
const proxies = { s3: await startProxy(s3.env.AWS_ENDPOINT_URL), hf: await startProxy(hub.env.HF_ENDPOINT) };
let places = 0;
const fresh = {
  s3: () => `${s3.bucket}/run ${places++}`,
  hf: () => `hf://datasets/team/repo-${places++}/a run`,
  folder: () => join(scratch(), "run"),
};
const flipLastByte = (path) =>
  writeFileSync(
    path,
    readFileSync(path).map((byte, at, all) => (at === all.length - 1 ? byte ^ 1 : byte)),
  );

beforeEach(() => {
  const routes = {
    AWS_ENDPOINT_URL_S3: proxies.s3.url,
    HF_ENDPOINT: proxies.hf.url,
    HF_HOME: scratch(),
    GOLDENS_CACHE: scratch(),
  };
  for (const [name, value] of Object.entries({ ...s3.env, ...hub.env, ...routes })) vi.stubEnv(name, value);
  for (const proxy of Object.values(proxies)) Object.assign(proxy, { requests: [], fault: () => undefined });
});
afterAll(() => Promise.all([s3, hub, proxies.s3, proxies.hf].map((server) => server.stop())));

describe.each(["folder", "s3", "hf"])("%s", (kind) => {
  test("gives back what was pushed, and does nothing twice", async () => {
    const [store, folder] = [fresh[kind](), fresh.folder()];
    for (const unchanged of [false, true]) {
      expect(await push({ from: first, to: store })).toMatchObject({ files: 5, unchanged });
      expect(await pull({ from: store, to: folder })).toMatchObject({ files: 5, unchanged });
    }
    expect(await wholeManifest(folder)).toBe(await wholeManifest(first));
  });

  test("replaces a run only when told to, and keeps it", async () => {
    const to = fresh[kind]();
    await push({ from: first, to });
    await expect(push({ from: second, to })).rejects.toThrow(/holds another run.*--replace/);
    const { previous } = await push({ from: second, to, replace: true });
    expect(await wholeManifest(await fetchRun(to))).toBe(await wholeManifest(second));
    expect(await wholeManifest(await fetchRun(previous))).toBe(await wholeManifest(first));
  });

  test("keeps a replay that it replaces", async () => {
    const [to, from] = [fresh[kind](), await makeRun(3, { kind: "replay" })];
    await push({ from, to });
    const { previous } = await push({ from: await makeRun(4, { kind: "replay" }), to, replace: true });
    expect(await wholeManifest(await fetchRun(previous))).toBe(await wholeManifest(from));
  });

  test("never replaces a golden with a replay or a partial run", async () => {
    const to = fresh[kind]();
    await push({ from: first, to });
    for (const manifest of [{ kind: "replay" }, { partial: { case: "a", reason: "SIGSEGV" } }])
      await expect(push({ from: await makeRun(3, manifest), to, replace: true })).rejects.toThrow("never replaces");
    await expect(checkPushable(to, { replace: true }, "replay")).rejects.toThrow("never replaces");
    expect(await wholeManifest(await fetchRun(to))).toBe(await wholeManifest(first));
  });

  test("refuses a damaged run", async () => {
    const [from, to] = [await makeRun(3), fresh[kind]()];
    flipLastByte(join(from, "layer-002.safetensors"));
    await expect(push({ from, to })).rejects.toThrow(/damaged.*layer-002/s);
    await expect(pull({ from: to, to: fresh.folder() })).rejects.toThrow(/not found|does not exist/);
  });

  test("lets exactly one of many racing writers set a marker, and lists every page", async () => {
    const store = await openStore(fresh[kind]());
    const write = (key, text) =>
      store.write({ files: [], marker: { key, content: Buffer.from(text) }, exclusive: true });
    expect(await store.list("marks")).toEqual([]);
    for (const name of "abcde") {
      const won = await Promise.all(["0", "1", "2", "3"].map((text) => write(`marks/${name}`, text)));
      expect(won.filter(Boolean)).toHaveLength(1);
      expect(String(await store.readWhole(`marks/${name}`))).toBe(String(won.indexOf(true)));
    }
    await write("marks/below/f", "x");
    expect((await store.list("marks")).sort()).toEqual([..."abcde"]);
  });
});

describe.each(["s3", "hf"])("%s over a network", (kind) => {
  const isTensors = ({ method, path }) => method === "GET" && /\/(files|lfs)\//.test(path);
  const fetched = () => proxies[kind].requests.filter(isTensors).reduce((sum, { bytes }) => sum + bytes, 0);
  const pushed = async () => (await pushRun(first, fresh[kind]())).location;

  test("fetches only the layer that is asked for, and only once", async () => {
    const [store, { files }] = [await pushed(), await readManifest(first)];
    await fetchRun(store, { layers: [2] });
    const folder = await fetchRun(store, { layers: [2] });
    expect(readdirSync(folder).sort()).toEqual(["layer-002.safetensors", "manifest.json", "tokens.safetensors"]);
    expect(fetched()).toBe(files["layer-002.safetensors"].size + files["tokens.safetensors"].size);
  });

  test("goes on where a connection broke, however often", async () => {
    const { location, bytes } = await pushRun(first, fresh[kind]());
    proxies[kind].fault = (request) => (isTensors(request) ? { cutAfter: 9000 } : undefined);
    await wholeManifest(await fetchRun(location));
    expect(fetched()).toBeLessThan(2 * bytes);
  });

  test("goes on where an earlier fetch stopped", async () => {
    const store = await pushed();
    await fetchRun(store, { layers: [] });
    proxies[kind].fault = (request) =>
      request.headers.range ? { status: 403 } : isTensors(request) ? { cutAfter: 50_000 } : undefined;
    await expect(fetchRun(store, { layers: [0] })).rejects.toThrow("forbidden");
    Object.assign(proxies[kind], { requests: [], fault: () => undefined });
    const folder = await fetchRun(store, { layers: [0] });
    expect(fetched()).toBeLessThan(readFileSync(join(first, "layer-000.safetensors")).length);
    expect(readdirSync(folder)).toHaveLength(3);
  });

  test("never keeps bytes that were changed on the way", async () => {
    const [from, to] = [await pushed(), fresh.folder()];
    let once = true;
    proxies[kind].fault = (request) => (isTensors(request) ? "corrupt" : undefined);
    await expect(pull({ from, to })).rejects.toThrow("does not match its checksum");
    expect(existsSync(to)).toBe(false);
    proxies[kind].fault = (request) => {
      if (!once || !isTensors(request)) return;
      once = false;
      return "corrupt";
    };
    await wholeManifest((await pull({ from, to })).location);
  });

  test("pull mends a damaged cache and a damaged copy", async () => {
    const [from, to] = [await pushed(), fresh.folder()];
    await pull({ from, to });
    for (const folder of [to, await fetchRun(from)]) flipLastByte(join(folder, "layer-001.safetensors"));
    await wholeManifest((await pull({ from, to })).location);
  });

  test("reads more layers of the run that it opened, without asking for its manifest again", async () => {
    const store = await pushed();
    const run = await openLocation(store, {}, {}, [0]);
    await pushRun(second, store, { replace: true });
    proxies[kind].requests = [];
    expect((await run.readBlock({ layer: 3, site: "attn" })).rows.output).toHaveLength(1);
    expect(proxies[kind].requests.filter(({ path }) => /manifest|revision/.test(path))).toEqual([]);
  });

  test("speaks of a damaged copy by the store's name, and verify mends it", async () => {
    const run = await pushed();
    const cached = join(await fetchRun(run), "layer-001.safetensors");
    const out = join(scratch(), "repro.pt");
    flipLastByte(cached);
    await expect(exportBlocks({ run, layers: [1], out })).rejects.toThrow(
      `${run}/layer-001.safetensors does not match`,
    );
    writeFileSync(cached, readFileSync(cached).fill(0, 8, 16));
    const reading = (await openLocation(run, {}, {})).readBlock({ layer: 1, site: "attn" });
    await expect(reading).rejects.toThrow(`cannot read ${run}/layer-001.safetensors`);
    await verify({ run });
    await wholeManifest(await fetchRun(run));
  });

  test("shares a cache between readers", async () => {
    const store = await pushed();
    for (const folder of await Promise.all([1, 2, 3, 4].map(() => fetchRun(store)))) await wholeManifest(folder);
  });

  test("outlasts server errors and a lost answer", async () => {
    const faults = ["lose answer", { status: 429 }, { status: 503 }];
    proxies[kind].fault = ({ method, path }) =>
      method !== "GET" && /manifest.json|commit/.test(path) ? faults.pop() : undefined;
    await wholeManifest(await fetchRun(await pushed()));
    expect(faults).toEqual([]);
  });

  test("tells not found, forbidden and unreachable apart", async () => {
    const store = await pushed();
    await expect(fetchRun(`${store}-typo`)).rejects.toMatchObject({ problem: "not found" });
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "wrong-secret");
    vi.stubEnv("HF_TOKEN", "");
    await expect(fetchRun(store)).rejects.toMatchObject({ problem: "forbidden" });
    await expect(checkPushable(store)).rejects.toMatchObject({ problem: "forbidden" });
    proxies[kind].fault = () => ({ status: 404 });
    await expect(fetchRun(store)).rejects.toMatchObject({ problem: "refused" });
    proxies[kind].fault = () => "lose answer";
    await expect(fetchRun(store)).rejects.toMatchObject({ problem: "unreachable" });
  });
});

test("S3 uploads are private, and go on after a failure without sending a file twice", async () => {
  const to = fresh.s3();
  const uploads = () => proxies.s3.requests.filter(({ method, path }) => method === "PUT" && path.includes("/files/"));
  proxies.s3.fault = ({ method, path }) =>
    method === "PUT" && path.endsWith("manifest.json") ? { status: 403 } : undefined;
  await expect(pushRun(first, to)).rejects.toThrow("forbidden");
  await expect(fetchRun(to)).rejects.toThrow("not found");
  proxies.s3.fault = () => undefined;
  await pushRun(first, to);
  expect(uploads().map(({ headers }) => headers["x-amz-acl"])).toEqual(Array(5).fill(undefined));
  await pushRun(first, fresh.s3(), { public: true });
  expect(uploads().at(-1).headers["x-amz-acl"]).toBe("public-read");
});

test("S3 takes a file in parts, and reads a run that another tool copied", async () => {
  const large = await makeRun(4, { layers: 1, width: 5_000_000 });
  await wholeManifest(await fetchRun((await pushRun(large, fresh.s3())).location));
  for (const name of readdirSync(first)) await s3.put(`copied/${name}`, readFileSync(join(first, name)));
  const folder = await fetchRun(`${s3.bucket}/copied/`);
  expect(readdirSync(folder).sort()).toEqual(readdirSync(first).sort());
  await wholeManifest(folder);
});

test("many S3 requests can wait on one signal", async () => {
  const warn = vi.spyOn(process, "emitWarning");
  const store = await openStore(fresh.s3(), { signal: new AbortController().signal });
  await Promise.all(Array.from({ length: 32 }, (_, key) => store.readWhole(String(key))));
  expect(warn).not.toHaveBeenCalled();
});

test("a Hub repository is private unless asked, and a push is one commit of plain files", async () => {
  await pushRun(first, "hf://team/closed");
  const { commits, ...repo } = hub.repos.get("models/team/closed");
  expect(repo).toEqual({ private: true });
  expect(commits.map(({ files }) => [...files.keys()].sort())).toEqual([[], readdirSync(first).sort()]);
  await pushRun(first, "hf://team/open", { public: true });
  await expect(pushRun(second, "hf://team/open/b")).rejects.toThrow("--public");
  await expect(fetchRun("hf://team/open@typo")).rejects.toThrow("Invalid rev id");
  vi.stubEnv("HF_TOKEN", "");
  await wholeManifest(await fetchRun("hf://team/open"));
  writeFileSync(join(process.env.HF_HOME, "token"), `\ufeff${hub.env.HF_TOKEN}\r\n`);
  await wholeManifest(await fetchRun("hf://team/closed"));
});

test("locations are read as the Hub's own tools read them, or refused", async () => {
  expect(parseHubLocation("hf://datasets/a/b@refs%2Fpr%2F1/c/d")).toMatchObject({
    repo: { type: "dataset", name: "a/b" },
    revision: "refs/pr/1",
    folder: "c/d",
  });
  for (const location of ["hf://a", "hf://datasets/a", "hf://spaces/a/b", "hf://a/b/../c", "s3://", "gs://a/b"])
    await expect(fetchRun(location)).rejects.toThrow(/not of the form|a store is a folder/);
});

test("with a config, push and pull need no paths", async () => {
  const [cwd, store] = [scratch(), fresh.s3()];
  writeFileSync(join(cwd, "goldens.yaml"), `golden: ${store}\n`);
  expect(await goldens(["pull"], { cwd })).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("not found") });
  expect((await goldens(["push", first], { cwd })).stdout).toContain(`${store} now holds the run: 5 files`);
  expect((await goldens(["pull"], { cwd })).exitCode).toBe(0);
  expect((await goldens(["push", fresh.hf()], { cwd })).exitCode).toBe(0);
  await wholeManifest(join(cwd, ".goldens", "golden"));
});

describe("in S3", () => {
  const manifestOf = (folder) => readFileSync(join(folder, "manifest.json"));

  test("two replacements at once lose no run", async () => {
    const [to, third] = [fresh.s3(), await makeRun(3)];
    await push({ from: first, to });
    await Promise.all([second, third].map((from) => push({ from, to, replace: true })));
    for (const run of [first, second, third])
      expect(await wholeManifest(await fetchRun(`${to}@${runId(manifestOf(run))}/`))).toBe(await wholeManifest(run));
  });

  test("verify finds a damaged object behind a full cache, and a replacement that shares it mends it", async () => {
    const [run, twin] = [fresh.s3(), await makeRun(1, { model: "another" })];
    await push({ from: first, to: run });
    const cached = await fetchRun(run);
    const { sha256 } = (await readManifest(first)).files["layer-001.safetensors"];
    const marker = { key: `files/${sha256}`, content: Buffer.from("damaged") };
    await (await openStore(run)).write({ files: [], marker, exclusive: false });
    await expect(verify({ run })).rejects.toThrow("is damaged");
    await wholeManifest(cached);
    await push({ from: twin, to: run, replace: true });
    expect(await verify({ run })).toMatchObject({ files: 5 });
  });

  test("a push of the same run sends what the store has lost", async () => {
    const run = fresh.s3();
    const [[name, { sha256 }]] = Object.entries((await readManifest(first)).files);
    const files = [{ key: `files/${sha256}`, content: { path: join(first, name) } }];
    const marker = { key: "manifest.json", content: manifestOf(first) };
    await (await openStore(run)).write({ files, marker, exclusive: false });
    expect(await push({ from: first, to: run })).toMatchObject({ unchanged: false });
    expect(await verify({ run })).toMatchObject({ files: 5 });
  });

  test("an endpoint with no scheme is named", async () => {
    vi.stubEnv("AWS_ENDPOINT_URL_S3", proxies.s3.url.replace("http://", ""));
    await expect(fetchRun(fresh.s3())).rejects.toThrow("AWS_ENDPOINT_URL_S3 must start with http");
  });
});
