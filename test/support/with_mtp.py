"""Makes the last layer of a GLM or DeepSeek checkpoint its MTP layer: with_mtp.py FOLDER"""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

folder = Path(sys.argv[1])
config, weights = json.loads((folder / "config.json").read_text()), load_file(folder / "model.safetensors")
layer, hidden = config["num_hidden_layers"] - 1, config["hidden_size"]
torch.manual_seed(0)
added = {name: torch.ones(hidden) for name in ("enorm", "hnorm", "shared_head.norm")}
added |= {"eh_proj": torch.randn(hidden, 2 * hidden) * 0.06, "shared_head.head": weights["lm_head.weight"].clone()}
weights |= {f"model.layers.{layer}.{name}.weight": values.bfloat16() for name, values in added.items()}
save_file(weights, folder / "model.safetensors", {"format": "pt"})
(folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": layer, "num_nextn_predict_layers": 1}))
