"""Usage: quantize.py MODEL OUT SCHEME [PATTERN SPREAD]

Writes a Llama checkpoint that vLLM runs with its real 8-bit kernels. SCHEME is fp8 or int8, with a scale for each
token, or fp8-tensor, with one for a whole step. The scales of weights that match PATTERN are off by SPREAD at random.
"""

import json
import re
import shutil
import sys
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

model, out, scheme, *fault = sys.argv[1:]
source = Path(model if Path(model).exists() else snapshot_download(model, allow_patterns=["*.json", "*.safetensors"]))
Path(out).mkdir(parents=True)
for path in source.glob("*.json"):
    shutil.copyfile(path, Path(out, path.name))

torch.manual_seed(0)
is_float = scheme.startswith("fp8")
tensors = load_file(source / "model.safetensors")
for name in sorted(name for name in tensors if name.endswith("_proj.weight")):
    weight = tensors[name].float()
    scale = weight.abs().amax(1, keepdim=True) / (448 if is_float else 127)
    tensors[name] = (weight / scale).to(torch.float8_e4m3fn) if is_float else (weight / scale).round().to(torch.int8)
    if fault and re.search(fault[0], name):
        scale = scale * (1 + float(fault[1]) * torch.randn_like(scale))
    tensors[f"{name}_scale"] = scale
save_file(tensors, Path(out, "model.safetensors"))

kind = {"num_bits": 8, "type": "float" if is_float else "int", "symmetric": True}
group = {
    "targets": ["Linear"],
    "weights": {**kind, "strategy": "channel", "dynamic": False},
    "input_activations": {**kind, "strategy": "tensor" if scheme.endswith("tensor") else "token", "dynamic": True},
}
config = json.loads(Path(out, "config.json").read_text())
config["quantization_config"] = {
    "quant_method": "compressed-tensors",
    "format": "float-quantized" if is_float else "int-quantized",
    "config_groups": {"group_0": group},
    "ignore": ["lm_head"],
}
Path(out, "config.json").write_text(json.dumps(config))
