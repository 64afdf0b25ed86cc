import { randomUUID } from "node:crypto";
import {
  cpSync,
  existsSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  truncateSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { beforeAll, describe, expect, test, vi } from "vitest";
import { capture, compare, inspect, pull, seal, verify } from "../../../api/index.ts";
import { unseal } from "../../../capture/sealed/unseal.ts";
import { python } from "../../../scripts/environment.mjs";
import { goldens } from "../../support/cli.ts";
import { scratch } from "../../support/folders.ts";
import { besideDisk, canMount } from "../../support/mounts.ts";
import { cpuTarget, flagsOf, makeTinyModels, processesWith } from "../../support/vllm.ts";

const folder = scratch();
const at = (...names) => join(folder, ...names);
const [model, golden] = [at("llama"), at("golden")];
const marker = randomUUID();
const secrets = { sealed: "sealed-away-password", there: "known-only-there" };
// The code prompt is the longer of the two, so it runs second.
const inCodeCase = (kind) => [{ kind, layer: 1, module: "mlp", position: 255 }];

/** The system's programs, which vLLM needs some of, without Node. */
const programs = scratch();
for (const name of readdirSync("/usr/bin"))
  if (!/^(node|np[mx])/.test(name)) symlinkSync(`/usr/bin/${name}`, join(programs, name));

const named = { MY_API_KEY: secrets.there, MIRROR: "" };
const reveal = ["PLANT", "PLANT_IN"];
const start = (job, ...flags) =>
  execa(python, [join(job, "run.py"), ...flags], {
    reject: false,
    extendEnv: false,
    env: { PATH: programs, HOME: scratch(), MARKER: marker, HF_TOKEN: secrets.there, ...named },
  });
const sealOnTransformers = async (settings) =>
  (await seal({ ...cpuTarget({ backend: "transformers", ...settings }), reveal, golden, out: join(scratch(), "job") }))
    .path;
const filesIn = (root) =>
  readdirSync(root, { recursive: true })
    .map((name) => join(root, name))
    .filter((path) => statSync(path).isFile());
const allText = (root) => filesIn(root).map((path) => readFileSync(path, "latin1"));
const flip = (path) => {
  const bytes = readFileSync(path);
  bytes[bytes.length >> 1] ^= 1;
  writeFileSync(path, bytes);
};

beforeAll(async () => {
  vi.stubEnv("GOLDENS_CACHE", scratch());
  await makeTinyModels(folder, "llama:3");
  await capture({ ...cpuTarget({ model, backend: "transformers" }), suite: "smoke", steps: 2, out: golden });
});

describe("a job on vLLM", () => {
  const [job, output] = [at("job"), at("job", "output")];
  beforeAll(async () => {
    const target = cpuTarget({
      model: "elsewhere/model",
      engine: { hf_token: secrets.sealed },
      env: { MY_API_KEY: secrets.sealed, MIRROR: `https://me:${secrets.sealed}@mirror.invalid` },
      plant: [{ kind: "gain", layer: 2, module: "mlp", by: 1.2 }],
    });
    const sealed = await goldens([
      "seal",
      golden,
      "--out",
      at("sealed"),
      ...flagsOf(target),
      ...reveal.flatMap((name) => ["--reveal", name]),
    ]);
    expect(sealed).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("secret: MY_API_KEY, MIRROR") });
    cpSync(at("sealed"), job, { recursive: true });
    rmSync(at("sealed"), { recursive: true });
    await expect(compare({ golden, candidate: job })).rejects.toThrow(/no output in it. Run `python3 .*run\.py`/);
    const { exitCode, stderr } = await start(job, "--model", model, "--engine", "max_num_seqs=4");
    expect(exitCode, stderr).toBe(0);
  });

  test("runs with no Node, and its output is a run that shows the planted fault alone", async () => {
    const result = await compare({ golden, candidate: output });
    expect(result).toMatchObject({ verdict: "fail", origin: { layer: 2, site: "mlp" } });
    expect(result.blocks.filter(({ status }) => status !== "pass")).toHaveLength(1);
    expect((await goldens(["compare", golden, output, "--layer", "0-1"])).exitCode).toBe(0);
    expect(await verify({ run: job })).toMatchObject({ partial: false });
    expect((await inspect({ run: output })).manifest).toMatchObject({
      model,
      provenance: { backend: "vllm", "engine.max_num_seqs": "4" },
    });
    expect(processesWith(marker)).toEqual([]);
  });

  test("data-parallel ranks that only the machine's command adds get no case, and the run says so", async () => {
    const copy = join(scratch(), "output");
    cpSync(output, copy, { recursive: true });
    const path = join(copy, "sealed-output.json");
    writeFileSync(
      path,
      JSON.stringify({ ...JSON.parse(readFileSync(path, "utf8")), engine: { data_parallel_size: 2 } }),
    );
    const { cases, notes } = (await inspect({ run: copy })).manifest;
    expect(cases.map(({ rank }) => rank)).toEqual([0, 0]);
    expect(notes).toContainEqual(expect.stringMatching(/^no case ran on data-parallel ranks 1/));
  });

  test("reading writes nothing into the output, and pull makes a stored run of it", async () => {
    const stamps = () => [output, ...filesIn(output)].map((path) => [path, statSync(path).mtimeMs]);
    const before = stamps();
    vi.stubEnv("GOLDENS_CACHE", scratch());
    await pull({ from: output, to: at("stored") });
    expect(existsSync(at("stored", "manifest.json"))).toBe(true);
    expect(stamps()).toEqual(before);
  });

  test("holds no secret", () => {
    for (const secret of Object.values(secrets)) expect(allText(job).join()).not.toContain(secret);
  });

  test.each([
    ["replies.bin", flip, /does not match its checksum/],
    ["plan.json", flip, /does not match its checksum/],
    ["replies.bin", (path) => truncateSync(path, 1000), /has 1000 bytes where the job wrote/],
    ["replies.bin", rmSync, /is missing/],
    ["sealed-output.json", (path) => truncateSync(path, 100), /is damaged/],
    ["sealed-output.json", rmSync, /is missing. Copy the output folder again/],
  ])("an output with a damaged %s is refused", async (name, damage, message) => {
    const copy = scratch();
    cpSync(output, copy, { recursive: true });
    damage(join(copy, name));
    await expect(compare({ golden, candidate: copy })).rejects.toThrow(message);
    await expect(verify({ run: copy })).rejects.toThrow(name);
  });

  test("neither a job nor an output is overwritten, and a damaged job does not start", async () => {
    await expect(seal({ golden, out: job })).rejects.toThrow(/not empty/);
    expect(await start(job)).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("is not empty") });
    const copy = scratch();
    cpSync(job, copy, { recursive: true });
    flip(join(copy, "requests.bin"));
    expect((await start(copy, "--out", scratch())).stderr).toMatch(/requests\.bin does not match its checksum/);
  });
});

test.each([
  ["SIGINT", "stopped by SIGINT"],
  ["SIGKILL", "the job was killed"],
])("after %s no process is left, and the output is partial", async (signal, reason) => {
  const job = await sealOnTransformers({ plant: inCodeCase("hang") });
  const running = start(job);
  const patience = { timeout: 400_000, interval: 200 };
  await vi.waitFor(() => expect(readFileSync(join(job, "output/engine.log"), "utf8")).toMatch(/stopping/), patience);
  running.kill(signal);
  await running;
  if (signal === "SIGKILL") await vi.waitFor(() => expect(processesWith(marker)).toEqual([]), patience);
  expect(processesWith(marker)).toEqual([]);
  for (const layers of [undefined, [0]])
    expect(await compare({ golden, candidate: job, layers })).toMatchObject({
      verdict: "inconclusive",
      summary: expect.stringContaining(`stopped in case "code" (${reason}`),
    });
});

test.skipIf(!canMount)("a full disk ends a job with 2, and a console that takes nothing does not end it", async () => {
  const job = await sealOnTransformers({});
  const script = '"$@" --out disk/output; echo $?; "$@" --out output >/dev/full 2>&1; echo $?';
  const { stdout, stderr } = await besideDisk("40k", script, python, join(job, "run.py"));
  expect([stdout, stderr]).toEqual(["2\n0", expect.stringContaining("No space left on device")]);
  expect(stderr).not.toContain("Traceback");
});

test("a crash names its case and block", async () => {
  const job = await sealOnTransformers({ plant: inCodeCase("crash") });
  expect((await start(job)).exitCode).toBe(2);
  expect((await compare({ golden, candidate: job })).summary).toMatch(
    /partial.*case "code", after entering layer 1 mlp \(the engine was killed by signal 9\)/,
  );
});

test("a job stores known settings, names the others, and does not load without them", async () => {
  const env = {
    http_proxy: "bob:dummy-one@127.0.0.1:9",
    API_KEYS: "dummy-two,dummy-three",
    OPENAI_API_KEY_PROD: "dummy-four",
    OTEL_EXPORTER_OTLP_HEADERS: "team=dummy-five",
    FEED: "http://127.0.0.1:9/feed?token=dummy-six",
    VLLM_FLAVOUR: "dummy-seven",
  };
  const overrides = {
    credentials: { user: "dummy-eight", pw: 'dummy"nine' },
    motto: "dummy-ten",
    users: { "bob:dummy-twelve": true },
  };
  const job = await sealOnTransformers({ env: { ...env, NCCL_P2P_LEVEL: "SYS" }, engine: { hf_overrides: overrides } });
  const refused = await start(job);
  expect(refused.exitCode).toBe(2);
  expect(refused.stderr).toContain(`\nnot set here: ${Object.keys(env).join(", ")}.`);
  expect(refused.stderr).toContain("\nnot given: hf_overrides.");
  expect(existsSync(join(job, "output"))).toBe(false);
  const mistyped = await start(job, "--token=dummy-eleven");
  expect([mistyped.exitCode, mistyped.stderr.includes("dummy")]).toEqual([2, false]);

  const flags = ["--engine", `hf_overrides=${JSON.stringify(overrides)}`];
  const { stderr } = await execa(python, [join(job, "run.py"), ...flags], { env });
  const { manifest } = await inspect({ run: job });
  expect(manifest.provenance["env.NCCL_P2P_LEVEL"]).toBe("SYS");
  expect(statSync(await unseal(join(job, "output"), {})).mode & 0o777).toBe(0o700);
  expect([stderr, JSON.stringify(manifest), ...allText(job)].join()).not.toContain("dummy");
});

test("a model that does not load gives the cause, with the machine's secrets hidden", async () => {
  const job = await sealOnTransformers({ engine: { attn_implementation: secrets.there }, layers: [1] });
  const { exitCode, stderr } = await start(job);
  expect([exitCode, stderr]).toEqual([2, expect.stringContaining("[hidden]")]);
  expect(readFileSync(join(job, "output/engine.log"), "utf8")).not.toContain(secrets.there);
  expect((await compare({ golden, candidate: job })).summary).toMatch(/partial.*\[hidden\]/);
});
