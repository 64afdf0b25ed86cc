"""Print, as JSON, what the real torch, numpy and safetensors read from each file."""

import json
import sys
import zipfile

import numpy as np
import torch
from safetensors.torch import load_file


def describe(value):
    if isinstance(value, torch.Tensor):
        return [str(value.dtype).removeprefix("torch."), list(value.shape), value.double().flatten().tolist()]
    if isinstance(value, np.ndarray):
        return [str(value.dtype), list(value.shape), value.astype("f8").flatten().tolist()]
    return {key: describe(item) for key, item in value.items()}


def load(path):
    if path.endswith((".pt", ".npz")):
        assert zipfile.ZipFile(path).testzip() is None
    if path.endswith("plain.pt"):
        return repr(torch.load(path, weights_only=True))
    if path.endswith(".pt"):
        return describe(torch.load(path, weights_only=True, mmap=True))
    return describe(load_file(path) if path.endswith(".safetensors") else np.load(path))


print(json.dumps([load(path) for path in sys.argv[1:]]))
