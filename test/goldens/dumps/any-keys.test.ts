import fc from "fast-check";
import { expect, test } from "vitest";
import { runFromDump } from "../../../goldens/dumps/run.ts";
import { byteLength, elementCount } from "../../../goldens/tensor/tensor.ts";
import { readBytes, tensorFromArray } from "../../../goldens/tensor/values.ts";

const tensors = fc
  .tuple(fc.constantFrom(Float32Array, Int32Array, Uint8Array), fc.array(fc.nat(3), { maxLength: 3 }), fc.nat(2))
  .map(([Type, shape, first]) =>
    tensorFromArray(
      new Type(elementCount(shape)).map((_, at) => first + at),
      shape,
    ),
  );
const keys = fc.constantFrom("x", "out", "positions", "topk_ids", "hidden_states", "a", "b", "__proto__");
const files = fc.array(fc.array(fc.tuple(keys, tensors), { maxLength: 5 }), { minLength: 1, maxLength: 3 });

const blockOf = (site, calls) => ({
  layer: 0,
  site,
  calls: [...calls.keys()],
  read: async (call) => ({ path: `${site} ${call}`, call, tensors: new Map(calls[call]), values: new Map() }),
});
const open = (...blocks) => runFromDump({ location: "dump", kind: "dump", blocks, generations: [], notes: [] });

test("whatever the files hold, rows have a case, a position each and their bytes", async () => {
  const property = fc.asyncProperty(files, files, async (attn, moe) => {
    const run = await open(blockOf("attn", attn), blockOf("moe", moe));
    for (const id of run.blocks) {
      const block = await run.readBlock(id);
      for (const rows of [...Object.values(block.rows), ...Object.values(block.others ?? {})].flat()) {
        expect(run.cases[rows.case]).toBeDefined();
        expect(rows.tensor.shape[0]).toBe(rows.positions.length);
        expect(await readBytes(rows.tensor)).toHaveLength(byteLength(rows.tensor));
      }
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test("a file that claims countless empty rows is refused", async () => {
  const hollow = tensorFromArray(new Float32Array(), [1e12, 0]);
  await expect(open(blockOf("moe", [[["out", hollow]]]))).rejects.toThrow(/moe 0 has more than the limit/);
});
