import { join } from "node:path";
import { execa } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { distance, split } from "../../../compare/attention/distance.ts";
import { attend, expand } from "../../../compare/attention/reference.ts";
import { readSafetensors } from "../../../goldens/formats/safetensors.ts";
import { readValues } from "../../../goldens/tensor/values.ts";
import { python } from "../../../scripts/environment.mjs";
import { scratch } from "../../support/folders.ts";

const path = join(scratch(), "attention.safetensors");
await execa(python, [join(import.meta.dirname, "make_attention.py"), path]);
const { tensors } = await readSafetensors(path);

test.each(["glm", "odd", "one key", "huge logits"])("agrees with torch in float64: %s", async (name) => {
  const [query, cache, selection, weights, expected] = await Promise.all(
    ["query", "cache", "selection", "weights", "output"].map((part) => readValues(tensors.get(`${name}/${part}`))),
  );
  const rows = split(Float32Array.from(cache), 2 * selection.length);
  const latent = tensors.get(`${name}/weights`).shape[2];
  const keys = Array.from(selection, (at) => rows[at]);
  expect(distance(expected, expand([attend(query, keys, latent, 0.25).output], weights, latent)[0])).toBeLessThan(
    1e-12,
  );
});

test("any number of heads, keys, values and rows gives what the formulas do", () => {
  const size = (max) => fc.integer({ min: 1, max });
  const sizes = fc.tuple(size(9), size(140), size(11), fc.nat(3), size(6), size(6));
  const wave = (count, seed) => new Float32Array(count).map((_, at) => Math.sin(seed + at * at));
  const dot = (a, b) => a.reduce((sum, value, at) => sum + value * b[at], 0);
  const property = fc.property(sizes, ([heads, count, latent, rope, values, rows]) => {
    const keys = split(wave(count * (latent + rope), 1), count);
    const weights = wave(heads * values * latent, 2);
    const queries = split(Float64Array.from(wave(rows * heads * (latent + rope), 3)), rows);
    const outputs = queries.map((query) => attend(query, keys, latent, 0.5).output);
    for (const [row, actual] of expand(outputs, weights, latent).entries()) {
      const expected = split(queries[row], heads).flatMap((query, head) => {
        const powers = keys.map((key) => Math.exp(0.5 * dot(query, key)));
        const total = powers.reduce((sum, power) => sum + power);
        return split(split(weights, heads)[head], values).map(
          (own) => keys.reduce((sum, key, at) => sum + powers[at] * dot(own, key), 0) / total,
        );
      });
      expect(distance(Float64Array.from(expected), actual, 1)).toBeLessThan(1e-12);
    }
  });
  fc.assert(property, { seed: 1 });
});
