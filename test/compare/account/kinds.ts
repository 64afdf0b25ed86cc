// One small run of each kind that goldens reads, as plain data that a test can damage before it is saved.
import { RunWriter } from "../../../goldens/run-folder/write.ts";
import { tensorFromArray } from "../../../goldens/tensor/values.ts";
import { range } from "../../goldens/dumps/dumps.ts";
import { asResponse, floats, integers, saveFiles } from "../../support/files.ts";
import { scratch } from "../../support/folders.ts";
import { simulate } from "../../support/logits.ts";

const runs = simulate({ prompts: 3, steps: 12 });
const byName = (names, make) => Object.fromEntries(names.map((name) => [name, make(name)]));
const calls = [range(0, 24), [24], [25], range(0, 16), range(16, 30), [30], [31]];
const experts = (positions) => positions.flatMap((at) => [at % 8, (at + 3) % 8]);
const listsOf = ({ top }) => top.map(({ keys, logprobs }) => new Map(keys.map((id, at) => [id, logprobs[at]])));

function layerFiles(extension) {
  const files = [0, 1].flatMap((layer) =>
    calls.flatMap((positions, call) =>
      ["attn", "moe"].map((site) => {
        const [name, rows] = [`${site}_layer${layer}_call${call}.${extension}`, positions.length];
        const ends = { x: floats(name, rows, 32), positions: integers(positions), out: floats([name], rows, 32) };
        const routing = { topk_ids: integers(experts(positions), rows, 2), topk_weights: floats(call, rows, 2) };
        return [name, { ...ends, ...(site === "moe" ? routing : { q: floats(`q${name}`, rows, 2, 16) }) }];
      }),
    ),
  );
  return Object.fromEntries(files);
}

const e2e = [24, 30].map((length, at) => ({
  prompt_token_ids: range(100, 100 + length),
  generated_token_ids: runs[at].tokens,
  top50_logprobs_per_step: listsOf(runs[at]),
}));

const sglangValues = (positions, pass) => ({
  "model.layers.0.self_attn.inputs.hidden_states": floats(`x${pass}`, positions.length, 32),
  "model.layers.0.self_attn.output": floats(`a${pass}`, positions.length, 32),
  "model.layers.0.mlp.output": floats(`m${pass}`, positions.length, 32),
  positions: integers(positions),
  logits: floats(`l${pass}`, 1, 64),
});

const chat = ({ name, top }) => {
  const entries = top.map(({ keys, logprobs }) => keys.map((id, at) => ({ token: `t${id}`, logprob: logprobs[at] })));
  const content = entries.map((list) => ({ ...list[0], top_logprobs: list }));
  const request = { messages: [{ role: "user", content: name }], temperature: 0 };
  return { request, response: { choices: [{ logprobs: { content } }] } };
};

const storedRun = {
  blocks: byName(["0 attn", "0 moe", "1 attn", "1 moe"], (block) =>
    byName(["p0", "p1", "p2"], (name) => ({
      arrival: floats(`${block} ${name} in`, 13, 32),
      output: floats(`${block} ${name} out`, 13, 32),
      ...(block.endsWith("moe") && { expertIds: integers(experts(range(0, 13)), 13, 2) }),
    })),
  ),
  tokens: runs.map(({ name, tokens, logprobs, top }) => ({ name, tokens, logprobs, top })),
};

/** Writes a run whose checksums are right, whatever it lacks. */
async function store({ blocks = {}, tokens = [] }) {
  const writer = new RunWriter(scratch());
  const facts = [];
  for (const [key, cases] of Object.entries(blocks)) {
    const block = { layer: Number(key[0]), site: key.slice(2), bank: "made-up", bankRows: 16 };
    facts.push(block.site === "moe" ? { ...block, experts: 8, routing: "kernel" } : block);
    for (const [name, roles] of Object.entries(cases))
      for (const [role, { data, shape }] of Object.entries(roles))
        await writer.addRows(block, role, name, Int32Array.from(range(0, shape[0])), tensorFromArray(data, shape));
  }
  for (const generation of tokens) writer.addGeneration("decode", generation);
  const cases = runs.map(({ name, promptIds }) => ({ name, promptIds, promptLength: 2, steps: 12 }));
  const empty = { engine: {}, provenance: {}, controls: [], notes: [], tokenText: {} };
  await writer.finish({ kind: "golden", model: "made-up", ...empty, cases, blocks: facts });
  return writer.folder;
}

const inFolder = (content) => ({ content, save: saveFiles });
const inFile = (name, content) => ({
  content: { [name]: content },
  save: async (files) => `${await saveFiles(files)}/${name}`,
});
const named = { hidden: floats("h", 16, 32), logits: floats("l", 4, 64), ids: integers(range(0, 12)) };

export const kinds = {
  "a stored run": { content: storedRun, save: store, isStored: true },
  "a dump folder": inFolder({ ...layerFiles("pt"), "e2e_goldens.pt": { goldens: e2e } }),
  "a dump folder of safetensors": inFolder(layerFiles("safetensors")),
  "SGLang's dumper": inFolder(
    Object.fromEntries(
      calls.flatMap((positions, pass) =>
        Object.entries(sglangValues(positions, pass)).map(([name, value]) => [
          `step=${pass}___rank=0___name=${name}.pt`,
          { value },
        ]),
      ),
    ),
  ),
  "SGLang's forward hooks": inFolder(
    Object.fromEntries(
      calls.map((positions, pass) => [
        `TP0_PP0_Rank0_pid7/Pass0000${pass}.pt`,
        {
          "model.layers.0.self_attn.o_proj": floats(`a${pass}`, positions.length, 32),
          "model.layers.0.mlp.down_proj": floats(`m${pass}`, positions.length, 32),
          "model.forward_batch_info.positions": integers(positions),
        },
      ]),
    ),
  ),
  "a folder of tensors and responses": inFolder({
    "out.npy": floats("out", 16, 32),
    "deep/er/more.npz": named,
    "state.pt": { ...named, token_ids: range(5, 15) },
    "response.json": asResponse(runs[0]),
  }),
  "a tensor file": inFile("tensors.safetensors", named),
  "completion responses": inFile(
    "responses.jsonl",
    runs.map((run) => asResponse(run)),
  ),
  "chat responses": inFolder(Object.fromEntries(runs.map((run) => [`${run.name}.json`, chat(run)]))),
  "a vLLM fixture": inFile(
    "fixture.json",
    runs.map((run) => [
      run.tokens,
      "",
      listsOf(run).map((list) => Object.fromEntries([...list].map(([id, logprob]) => [id, { logprob }]))),
    ]),
  ),
  "logprob tensors": inFile("lists.safetensors", {
    prompt_tokens: integers(runs.flatMap(({ promptIds }) => promptIds)),
    prompt_lens: integers([2, 2, 2]),
    tail_tokens: integers(
      runs.flatMap(({ tokens }) => tokens),
      3,
      12,
    ),
    topk_ids: integers(
      runs.flatMap(({ top }) => top.flatMap(({ keys }) => keys)),
      3,
      12,
      20,
    ),
    topk_logprobs: {
      shape: [3, 12, 20],
      data: Float32Array.from(runs.flatMap(({ top }) => top.flatMap(({ logprobs }) => logprobs))),
    },
  }),
};
