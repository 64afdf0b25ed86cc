// Weights that an engine rounds anew, as DeepGEMM does.
import { expect, test } from "vitest";
import { compare } from "../../../api/index.ts";
import { scratch } from "../../support/folders.ts";
import { normals, writeRun } from "../../support/runs.ts";
import { blamed } from "../../support/sweep/run.ts";

const side = (weightScheme, facts = {}, rest = {}) => {
  const weights = weightScheme ? "8-bit" : "bfloat16";
  const precision = { activations: "bfloat16", weights, weightScheme, kvCache: "bfloat16" };
  return writeRun(scratch(), {
    layers: 4,
    lengths: [60],
    copies: true,
    manifest: { precision },
    facts: () => facts,
    ...rest,
  });
};
const binary = (plainScales) => ({ binaryScales: true, plainScales });

test.each([
  [binary(["experts.w2"]), binary([]), "8-bit"],
  [binary(["experts.w2"]), binary(["shared_experts.down_proj"]), "8-bit"],
  [binary(["experts.w2"]), binary(["experts.w2"]), undefined],
  [binary(undefined), binary(["experts.w2"]), undefined],
  [binary(undefined), {}, "8-bit"],
])("scales %j and %j show a rounding to %s", async (ours, theirs, format) => {
  const result = await compare({ golden: await side("fp8", ours), candidate: await side("fp8", theirs) });
  expect(result.requantized).toBe(format);
});

test.each([
  [1, undefined, "fp8", {}],
  [1, "fp8", "fp8", binary([])],
  [2, undefined, "fp8", binary([])],
  [1, undefined, "fp8 scale_fmt=ue8m0", binary([])],
  [2, "int8", "fp8", {}],
])("%d roundings lie between %s and %s with %j, and add in squares", async (roundings, ours, theirs, facts) => {
  const limit = async (golden, candidate) => (await compare({ golden, candidate })).blocks[0].copies.limit.value;
  const one = await limit(await side(), await side("fp8"));
  expect(await limit(await side(ours), await side(theirs, facts))).toBeCloseTo(one * Math.sqrt(roundings), 6);
});

test.each([
  [1, []],
  [1.035, ["layer 2 moe"]],
])("amid rounded weights and activations, a gain of %d in one block blames %j", async (gain, blames) => {
  const edit = (values, { role, layer, site, position }) => {
    if (role !== "output") return;
    const [error, by] = [normals("weights", layer, position), layer === 2 && site === "moe" ? gain : 1];
    values.set(values.map((value) => by * (value + 0.025 * error())));
  };
  const candidate = await side("fp8", {}, { seed: 1, noise: 0.075, edit });
  const result = await compare({ golden: await side("fp8", binary([])), candidate });
  expect(blamed(result)).toEqual(blames);
  expect(result.findings.map(({ message }) => message)).toEqual(
    blames.map(() => expect.stringMatching(/gain of 1\.03\d in its copies/)),
  );
});
