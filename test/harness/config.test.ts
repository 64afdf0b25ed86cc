import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { loadConfig } from "../../harness/config/load.ts";
import { resolveTarget } from "../../harness/config/resolve-target.ts";
import { scratch } from "../support/folders.ts";

function load(text) {
  const config = join(scratch(), "goldens.yaml");
  writeFileSync(config, text);
  return loadConfig({ config });
}

test("a target lies over the top level, and the caller over both", async () => {
  const config = await load("model: a\nengine: {x: 1, y: 1}\ntargets:\n  t: {model: b, engine: {y: 2, z: 2}}\n");
  expect(resolveTarget(config, { target: "t", engine: { z: 3 } })).toMatchObject({
    model: "b",
    engine: { x: 1, y: 2, z: 3 },
  });
});

test("what only looks like a number stays as it was typed", async () => {
  const { env, engine } = await load(
    "\ufeffenv:\r\n  A: 12.10\r\n  B: 007\r\n  C: True\r\nengine:\r\n  revision: 1234e56\r\n  seed: 7\r\n",
  );
  expect([env, engine]).toEqual([
    { A: "12.10", B: "007", C: "True" },
    { revision: "1234e56", seed: 7 },
  ]);
});

test("a section whose lines are all commented out is empty", async () => {
  expect(await load("engine:\n  # dtype: float16\ntargets:\n  t:\n")).toMatchObject({ targets: { t: {} } });
});

test("every mistake is reported at once, and no line is quoted", async () => {
  await expect(load("modle: a\nsteps: -1\n")).rejects.toThrow(/steps: .*modle|modle.*steps: /s);
  await expect(load('env:\n  HF_TOKEN: "hunter2hunter2\n')).rejects.toThrow(/^(?!.*hunter2).*line \d/s);
});

test("a revision that is null or left empty is unset", async () => {
  expect((await load("engine:\n  revision: null\n  code_revision:\n")).engine).toEqual({ revision: null });
});

const clean = '# mine\nmodel: "a"\ntargets:\n  t:\n    launch: ssh host # far\n    engine: {x: 1}\ndeep:\n  - 3\n';

test.each(["\r", "\r\n"])("lines may end in %j", async (end) => {
  const { folder: _, ...expected } = await load(clean);
  expect(await load(clean.replaceAll("\n", end))).toMatchObject(expected);
});

test("a no-break space in place of any space, or after any line, changes nothing or is named with its line", async () => {
  const { folder: _, ...expected } = await load(clean);
  for (const { 0: found, index } of clean.matchAll(/[ \n]/g)) {
    const [before, after] = [clean.slice(0, index), clean.slice(found === " " ? index + 1 : index)];
    const loading = load(`${before}\u00a0${after}`);
    if (/#.*$/.test(before)) expect(await loading).toMatchObject(expected);
    else await expect(loading).rejects.toThrow(`line ${before.split("\n").length}: it holds a no-break`);
  }
});

test("curly quotes and a Markdown fence are named, and a prompt or a quoted value keeps what it holds", async () => {
  await expect(load("steps: 1\nmodel: “a”\n")).rejects.toThrow("line 2: it holds a curly quote");
  await expect(load(`\`\`\`yaml\n${clean}\`\`\`\n`)).rejects.toThrow("line 1: it is a Markdown fence");
  expect(await load('model: "a\u00a0b"\nsuites:\n  s:\n    - prompt: “Oui\u00a0!”\n')).toMatchObject({
    model: "a\u00a0b",
    suites: { s: [{ prompt: "“Oui\u00a0!”" }] },
  });
});

test.each(["env A=1", ">\n  env\n  A=1", "|\n  env \\\n    A=1"])(
  "the launch prefix %j runs its command",
  async (text) => {
    const [file, ...words] = resolveTarget(await load(`launch: ${text}\n`), {}).launch;
    expect((await execa(file, [...words, "printenv", "A"])).stdout).toBe("1");
  },
);

test("paths start at the config's folder in every layer of the file, and not on the command line", async () => {
  const config = await load("model: ./m\ntargets: {t: {model: m/}}\nnightly: {python: m/.}\n");
  const path = join(config.folder, "m");
  mkdirSync(path);
  expect(resolveTarget(config, { target: "t" }, config.nightly)).toMatchObject({ model: path, python: path });
  expect(resolveTarget(config, { python: "./m", launch: "" })).toMatchObject({ model: path, python: "./m" });
  expect(resolveTarget(config, { launch: "ssh host" }).model).toBe("./m");
});

const waiver = (fields) =>
  `waivers:\n  - reason: known\n    expires: 2030-01-01\n    bound: 5%\n    ${fields.join("\n    ")}\n`;

test("a waiver takes a range of layers", async () => {
  expect((await load(waiver(["site: moe", "layer: 5-7, 9"]))).waivers[0].layer).toEqual([5, 6, 7, 9]);
});

test.each([
  [waiver(["site: moe", "layer: 5", "experts:"]), /waivers\.0\.experts/],
  [waiver(["site: attention", "layer: 5"]), /give one of attn, moe/],
  [waiver(["site: moe", "layer: 9-5"]), /a range as in 5-9/],
  ["tolerance: {error: 2%}\n", /Did you mean tolerances\?/],
  ["env: [A=1]\n", /env: give NAME: value pairs/],
  ["env: {HF_TOKEN:hunter2hunter2, A: 1}\n", /^(?!.*hunter2).*line 1: .*a colon and a space/s],
  ["env: {HF_TOKEN=hunter2hunter2}\n", /^(?!.*hunter2).*line 1: .*a colon and a space/s],
])("%j is refused with its fix", (text, words) => expect(load(text)).rejects.toThrow(words));
