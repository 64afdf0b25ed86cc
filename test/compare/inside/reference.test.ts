import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { distance, split } from "../../../compare/inside/distance.ts";
import { attend, expand } from "../../../compare/inside/reference.ts";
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
  expect(distance(expected, expand(attend(query, keys, latent, 0.25).output, weights, latent))).toBeLessThan(1e-12);
});
