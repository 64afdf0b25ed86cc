import { cpSync } from "node:fs";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { expect, test } from "vitest";
import { compare, exportBlocks, GoldensError } from "../../../api/index.ts";
import { readTensorFile } from "../../../goldens/formats/read.ts";
import { readValues } from "../../../goldens/tensor/values.ts";
import { packageFile } from "../../../harness/package.ts";
import { range } from "../../goldens/dumps/dumps.ts";
import { saveFiles } from "../../support/files.ts";
import { scratch } from "../../support/folders.ts";
import { damageFile, damagePart, picker } from "./damage.ts";
import { kinds } from "./kinds.ts";

// 15 sets of 70 pairs. GOLDENS_PAIRS=1000 tries more.
const seeds = range(0, Number(process.env.GOLDENS_PAIRS ?? 70));

async function passes(options) {
  try {
    return (await compare(options)).verdict === "pass";
  } catch (error) {
    if (error instanceof GoldensError) return false;
    throw error;
  }
}

/** Experts that leave the output as it was, and a golden that then looks sampled. */
const withinLimits = /(topk_ids|expertIds): (one value changed|zeroed)|tail_tokens: one value changed/;
/** Names, settings and text beside the results, and positions that the other files repeat. No result is lost with them. */
const holdsNoResult =
  /\/(name|temperature|role): |\/request(\/prompt|\/messages(\/0)?)?: (removed|emptied)|fixture.json\/\d\/1: respelled|positions(\.pt\/value)?: removed/;
/** A golden that never had a file, tensor or prompt looks the same. The report lists what the candidate has besides. */
const saysWhatIsExtra = ({ coverage, tokens }) =>
  /only the candidate holds|tokens and logprobs/.test(coverage.gaps) ||
  tokens?.findings.some(({ message }) => /^the golden lacks/.test(message));

async function expectNoPass(content, save, pairWith) {
  expect(await passes(pairWith(await save(content), "candidate"))).toBe(true);
  const passed = [];
  for (let [seed, tried] = [0, 0]; tried < seeds.length; seed++) {
    const [pick, copy] = [picker(seed), structuredClone(content)];
    const side = pick(["candidate", "candidate", "golden"]);
    const done = damagePart(copy, pick);
    if (holdsNoResult.test(done) || isDeepStrictEqual(copy, content)) continue;
    // Some damage cannot be written at all.
    const damaged = await save(copy).catch(() => undefined);
    const pair = damaged && pairWith(damaged, side);
    if (!pair) continue;
    tried++;
    if (!(await passes(pair))) continue;
    const wasCompared = withinLimits.test(done) && !(await passes({ ...pair, exact: true }));
    // Engines differ in which steps show their routing.
    if (/expertIds/.test(done) && /does not record in full/.test((await compare(pair)).coverage.gaps)) continue;
    if (!wasCompared && !(side === "golden" && saysWhatIsExtra(await compare(pair)))) passed.push(`${side} ${done}`);
  }
  expect(passed).toEqual([]);
}

test.each(Object.keys(kinds))("%s does not pass with a part removed or spoilt", async (kind) => {
  const { content, save, isStored } = kinds[kind];
  const whole = await save(content);
  // A stored golden cannot lose a part and keep its checksums: see below.
  const pairWith = (damaged, side) =>
    side === "golden" && isStored ? undefined : { golden: whole, candidate: whole, [side]: damaged };
  await expectNoPass(content, save, pairWith);
});

test("a kernel's answer to an export does not pass with a part removed or spoilt", async () => {
  const golden = join(scratch(), "export.safetensors");
  await exportBlocks({ run: packageFile("examples/runs/golden"), layers: [12], out: golden });
  const { tensors } = readTensorFile(golden);
  const output = async (name) => ({
    shape: tensors.get(name).shape,
    data: Float32Array.from(await readValues(tensors.get(name))),
  });
  const content = {
    "answer.pt": { "attn.output": await output("attn.output"), "moe.output": await output("moe.output") },
  };
  const pairWith = (folder, side) => side === "candidate" && { golden, candidate: join(folder, "answer.pt") };
  await expectNoPass(content, saveFiles, pairWith);
});

const stored = await kinds["a stored run"].save(kinds["a stored run"].content);

test.each([
  ["a stored run's files", stored, ["remove", "cut", "flip"]],
  ["a stored run's manifest", stored, ["field"]],
  // A manifest in format 1 has no checksum of its own.
  [
    "the tensors of a run in format 1",
    packageFile("test/goldens/run-folder/format-1/golden"),
    ["remove", "cut", "flip"],
  ],
])("no damage to %s passes, on either side or on both", async (name, whole, ways) => {
  const passed = [];
  for (const seed of seeds) {
    const [pick, copy] = [picker(seed), scratch()];
    cpSync(whole, copy, { recursive: true });
    const done = damageFile(copy, pick, ways, name.includes("tensors") ? /safetensors$/ : /./);
    const pair = pick([{ golden: copy }, { candidate: copy }, { golden: copy, candidate: copy }]);
    if (await passes({ golden: whole, candidate: whole, ...pair })) passed.push(`${Object.keys(pair)} ${done}`);
  }
  expect(passed).toEqual([]);
});
