"""Usage: quantize_blocks.py MODEL OUT

Writes a checkpoint as GLM-5.2-FP8 is stored: e4m3 weights, with a float32 scale for each block of 128 by 128.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

source, out = map(Path, sys.argv[1:])
shutil.copytree(source, out, ignore=shutil.ignore_patterns("*.safetensors"))
tensors = load_file(source / "model.safetensors", device="cuda" if torch.cuda.is_available() else "cpu")
for name in [name for name in tensors if re.search(r"((?<!weights)_proj|_with_mqa|wq_b|wk)\.weight$", name)]:
    rows, columns = tensors[name].shape
    padded = torch.nn.functional.pad(tensors[name].float(), (0, -columns % 128, 0, -rows % 128))
    blocks = padded.unflatten(1, (-1, 128)).unflatten(0, (-1, 128))
    scales = blocks.abs().amax((1, 3), keepdim=True) / 448
    tensors[name] = (blocks / scales).view(padded.shape)[:rows, :columns].to(torch.float8_e4m3fn).contiguous()
    tensors[f"{name}_scale_inv"] = scales[:, 0, :, 0].contiguous()
save_file(tensors, out / "model.safetensors")

scheme = {"quant_method": "fp8", "fmt": "e4m3", "activation_scheme": "dynamic", "weight_block_size": [128, 128]}
config = json.loads((out / "config.json").read_text())
(out / "config.json").write_text(json.dumps(config | {"quantization_config": scheme}))
