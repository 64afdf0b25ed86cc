// These files follow the layouts in SGLang's `debug_utils` source. SGLang itself needs a GPU.
import { join } from "node:path";
import { expect, test } from "vitest";
import { compare } from "../../../api/compare.ts";
import { writePt } from "../../../goldens/formats/torch/write.ts";
import { openRun } from "../../../goldens/open.ts";
import { scratch } from "../../support/folders.ts";
import { contentOf, ints, range, rowsOf, tabulate } from "./dumps.ts";

const steps = [range(0, 3), [3]];
const input = (positions) => rowsOf(positions, [4], (position, column) => position - column);
const partial = (positions, ranks, rank) => rowsOf(positions, [4], (p) => (rank === 0 ? p - (ranks - 1) : 1));

async function writeDumper(folder, ranks, firstStep, padding = []) {
  for (const rank of range(0, ranks))
    for (const [pass, real] of steps.entries()) {
      const positions = [...real, ...padding];
      const layer = "non_intrusive__model.layers.3";
      const values = [
        ["positions", ints(positions)],
        ["rids", ["a"]],
        [`${layer}.self_attn.inputs.hidden_states___layer_id=3`, input(positions)],
        ["q___layer_id=3", rowsOf(positions, [4 / ranks], (_, column) => (rank * 4) / ranks + column), "t h[tp]"],
        [`${layer}.self_attn.q_b_proj.output___layer_id=3`, [rowsOf(positions, [2], () => rank), null]],
        [`${layer}.self_attn.output___layer_id=3`, partial(positions, ranks, rank)],
        [`${layer}.mlp.topk.output.1___layer_id=3`, rowsOf(positions, [2], (p) => p, Int32Array)],
        [`${layer}.mlp.output___layer_id=3`, input(positions)],
        ["logits", rowsOf([0], [8], () => pass)],
      ];
      for (const [index, [tags, value, dims]] of values.entries()) {
        const name = `step=${firstStep + pass}___rank=${rank}___dump_index=${pass * 10 + index}___name=${tags}.pt`;
        await writePt(join(folder, name), { value, meta: { rank, dims } });
      }
    }
  return folder;
}

test("the dumper's files give the same rows whatever the ranks, first step and padding", async () => {
  const one = await openRun(await writeDumper(scratch(), 1, 0));
  const parent = scratch();
  await writeDumper(join(parent, "dump_1"), 2, 5, [0]);
  const two = await openRun(parent);

  expect(two.blocks).toEqual([
    { layer: 3, site: "attn" },
    { layer: 3, site: "moe" },
  ]);
  const content = await contentOf(two);
  expect(content).toEqual(await contentOf(one));
  expect(content["3 attn output"]["0:3"]).toEqual([3, 3, 3, 3]);
  expect(content["3 attn input"]["0:2"]).toEqual([2, 1, 0, -1]);
  expect(content["3 moe expertIds"]["0:1"]).toEqual([1, 1]);
  const { others } = await two.readBlock(two.blocks[0]);
  expect((await tabulate(others.q))["0:1"]).toEqual([0, 1, 2, 3]);
  expect(Object.keys(others)).toContain("self_attn/q_b_proj/output/0 (rank 1 of 2)");
  expect([...two.tensors.keys()]).toEqual(["pass 0/logits", "pass 1/logits"]);

  await writeDumper(join(parent, "dump_2"), 1, 0);
  await expect(openRun(parent)).rejects.toThrow(/several runs: .*dump_1, .*dump_2/);
});

test("the forward hooks' files give each block's two ends", async () => {
  const folder = scratch();
  for (const rank of [0, 1])
    for (const [pass, positions] of steps.entries())
      await writePt(join(folder, `TP${rank}_PP0_Rank${rank}_pid7`, `Pass0000${pass}.pt`), {
        "model.layers.0.input_layernorm": [input(positions), input(positions)],
        "model.layers.0.self_attn.o_proj": partial(positions, 2, rank),
        "model.layers.0.mlp.down_proj": partial(positions, 2, rank),
        "model.forward_batch_info.positions": ints(positions),
      });
  const content = await contentOf(await openRun(folder));
  expect(Object.keys(content)).toEqual(["lengths", "0 attn input", "0 attn output", "0 mlp output"]);
  expect(content["0 mlp output"]["0:3"]).toEqual([3, 3, 3, 3]);
});

test("a dump with nothing outside its layers compares", async () => {
  const folder = scratch();
  for (const [name, value] of [
    ["positions", ints([0, 1])],
    ["model.layers.0.mlp.output", input([0, 1])],
  ])
    await writePt(join(folder, `step=0___rank=0___name=${name}.pt`), { value });
  expect((await compare({ golden: folder, candidate: folder })).blocks).toHaveLength(1);
});

test("a result that was dumped as a plain list is compared", async () => {
  const [golden, candidate] = [await writeDumper(scratch(), 1, 0), await writeDumper(scratch(), 1, 0)];
  const name = "step=0___rank=0___dump_index=9___name=next_token_ids.pt";
  await writePt(join(golden, name), { value: [4, 5], meta: { rank: 0 } });
  await writePt(join(candidate, name), { value: [4, 6], meta: { rank: 0 } });
  expect((await compare({ golden, candidate })).verdict).toBe("fail");
});
