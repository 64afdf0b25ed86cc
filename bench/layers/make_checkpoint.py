"""Usage: make_checkpoint.py FOLDER HIDDEN INNER. Writes a random Llama of 52 layers, in shards of six."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

folder, hidden, inner, layers = Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]), 52
folder.mkdir()
torch.manual_seed(0)
# Drawing every value anew would take longer than the benchmark. Other stretches of one pool are as unrelated.
pool = torch.randn(2 * hidden * inner).bfloat16()


def random(rows, columns):
    start = int(torch.randint(hidden * inner, ()))
    return pool[start : start + rows * columns].view(rows, columns) * columns**-0.5


def layer(index):
    shapes = {f"self_attn.{name}_proj": (hidden // (4 if name in "kv" else 1), hidden) for name in "qkvo"}
    shapes |= {"mlp.gate_proj": (inner, hidden), "mlp.up_proj": (inner, hidden), "mlp.down_proj": (hidden, inner)}
    weights = {name: random(*shape) for name, shape in shapes.items()}
    weights |= {f"{name}_layernorm": 1 + random(1, hidden)[0] for name in ("input", "post_attention")}
    return {f"model.layers.{index}.{name}.weight": weight for name, weight in weights.items()}


files = {}
for first in range(0, layers, 6):
    shard = {name: weight for index in range(first, min(first + 6, layers)) for name, weight in layer(index).items()}
    if first == 0:
        shard |= {"model.embed_tokens.weight": random(256, hidden) * hidden**0.5, "lm_head.weight": random(256, hidden)}
        shard["model.norm.weight"] = 1 + random(1, hidden)[0]
    save_file(shard, folder / f"model-{first:03}.safetensors")
    files |= dict.fromkeys(shard, f"model-{first:03}.safetensors")

(folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": files}))
shape = dict(
    hidden_size=hidden, intermediate_size=inner, num_attention_heads=hidden // 64, num_key_value_heads=hidden // 256
)
family = dict(model_type="llama", architectures=["LlamaForCausalLM"], dtype="bfloat16", vocab_size=256)
(folder / "config.json").write_text(json.dumps(dict(**family, **shape, num_hidden_layers=layers)))
