"""Outside kernels for the exports in a folder, and the ways in which a user would save their results."""

import json
import shutil
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

model = AutoModelForCausalLM.from_pretrained(sys.argv[1], dtype=torch.bfloat16, attn_implementation="eager").model
layer = model.layers[12]
torch.set_grad_enabled(False)


def attention(export):
    rows, starts, outputs = export["input"].bfloat16(), export["cu_seqlens"].tolist(), []
    for start, stop in pairwise(starts):
        own, at = rows[None, start:stop], export["positions"][None, start:stop]
        mask = torch.full((stop - start,) * 2, -torch.inf).triu(1).bfloat16()[None, None]
        outputs.append(layer.self_attn(own, position_embeddings=model.rotary_emb(own, at), attention_mask=mask)[0][0])
    return torch.cat(outputs)


def moe(export):
    return layer.mlp(export["input"].bfloat16()[None])[0]


def paged_attention(export):
    latent, outputs = int(export["latent"]), []
    for row, query in zip(export["query_rows"].tolist(), export["query"].float(), strict=True):
        first = row - int(export["positions"][row])
        page = export["kv_pages_rows"].tolist().index(first)
        keys = export["kv_pages"][page:].flatten(0, 1)[: row - first + 1].float()
        outputs.append((query @ keys.T * export["softmax_scale"].item()).softmax(-1) @ keys[:, :latent])
    return torch.stack(outputs).bfloat16()


export = load_file("attn.safetensors")
every, at = attention(export), export["positions"]
kept = every[export["output_rows"]]
save_file({"output": every}, "every.safetensors")
save_file({"y": kept}, "kept.safetensors")
save_file({**export, "output": every}, "copy.safetensors")
np.save("bare.npy", every.float().numpy())
torch.save(kept[None], "bare.pt")
torch.save({"x": export["input"], "out": every}, "both-ends.pt")
save_file({"output": torch.where(at[:, None] >= 100, every * 1.2, every)}, "onset.safetensors")
save_file({**export, "result": every * 1.2}, "beside-stale.safetensors")
unkept = max(set(range(len(at))) - set(export["output_rows"].tolist()))
save_file({"output": every.index_fill(0, torch.tensor(unkept), 0)}, "one-row.safetensors")
Path("one-row.json").write_text(json.dumps(int(at[unkept])))

save_file({"input": export["input"]}, "only-input.safetensors")
save_file({name: tensor for name, tensor in export.items() if name != "output"}, "no-output.safetensors")
save_file({"output": every[:-1]}, "short.safetensors")
save_file({"output": every.T.contiguous()}, "transposed.safetensors")
save_file({"output": every.view(torch.int16)}, "integers.safetensors")
save_file({"a": every, "b": every * 2}, "two.safetensors")
save_file({"input": export["input"] * 2, "output": every}, "other-input.safetensors")

arrays = {name: torch.from_numpy(array) for name, array in np.load("layer.npz").items()}
of = lambda site: {name.removeprefix(site): array for name, array in arrays.items() if name.startswith(site)}  # noqa: E731
np.savez("layer-out.npz", **{"attn.output": attention(of("attn.")).float(), "moe.output": moe(of("moe.")).float()})
np.save("moe-out.npy", moe({"input": torch.from_numpy(np.load("moe.input.npy"))}).float().numpy())
np.save("case-out.npy", moe(load_file("case.safetensors")).float().numpy())

shutil.copytree("dump", "dump-copy")
Path("dump-bad").mkdir()
for path in Path("dump").glob("*.pt"):
    call = torch.load(path, weights_only=True)
    is_attention = path.name.startswith("attn")
    output = attention(call) if is_attention else moe(call)
    torch.save({**call, "output": output}, Path("dump-copy", path.name))
    torch.save({"out": output if is_attention else output * 1.1}, Path("dump-bad", path.name))

heads = paged_attention(load_file("deep.safetensors"))
save_file({"kernel_output": heads}, "heads.safetensors")
heads[:, 2] *= 1.3
np.save("bad-head.npy", heads.float().numpy())
