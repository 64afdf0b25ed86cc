"""Tensors as plain data, which crosses both vLLM's RPC and the pipe to the harness."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Packed = dict[str, Any]

NAMES = {
    torch.float64: "F64",
    torch.float32: "F32",
    torch.float16: "F16",
    torch.bfloat16: "BF16",
    torch.float8_e4m3fn: "F8_E4M3",
    torch.float8_e5m2: "F8_E5M2",
    torch.int64: "I64",
    torch.int32: "I32",
    torch.int16: "I16",
    torch.uint8: "U8",
}


class ProbeError(Exception):
    """Something that the probe cannot record correctly."""


def pack(tensor: torch.Tensor) -> Packed:
    data = tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().tobytes()
    return {"dtype": NAMES[tensor.dtype], "shape": list(tensor.shape), "data": data}


def dtype_named(name: str) -> torch.dtype:
    return next(dtype for dtype, own in NAMES.items() if own == name)


def unpack(packed: Packed) -> torch.Tensor:
    return torch.frombuffer(bytearray(packed["data"]), dtype=dtype_named(packed["dtype"])).reshape(packed["shape"])


def unpack_ints(data: bytes) -> Ints:
    return np.frombuffer(data, dtype="<i4").astype(np.int64)
