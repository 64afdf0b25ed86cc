"""Writes pages of random bytes in each cache layout, and the values that torch reads from them."""

import sys

import torch
from safetensors.torch import save_file

torch.manual_seed(0)
PAGES, TOKENS = 3, 64


def random_bytes(*shape):
    """Each row of codes holds all 256."""
    return torch.rand(*shape).argsort(-1).remainder(256).to(torch.uint8)


def dequantize(codes, scales, rope=None):
    tiles = codes.contiguous().view(torch.float8_e4m3fn).float().unflatten(-1, (scales.shape[-1], -1))
    values = (tiles * scales.float()[..., None]).flatten(-2)
    return values if rope is None else torch.cat([values, rope.contiguous().view(torch.bfloat16).float()], -1)


codes, rope = random_bytes(PAGES, TOKENS, 512), torch.randint(256, (PAGES, TOKENS, 128), dtype=torch.uint8)
scales = (torch.randn(PAGES, TOKENS, 4) * 30).exp()
exponents = torch.arange(PAGES * TOKENS * 8).div(3, rounding_mode="floor").to(torch.uint8).view(PAGES, TOKENS, 8)
key_scales = scales[..., :1].contiguous()


def per_page(*parts):
    return torch.cat([part.flatten(1) for part in parts], 1).view(PAGES, TOKENS, -1)


tensors = {
    "fp8_ds_mla": torch.cat([codes, scales.view(torch.uint8), rope], -1),
    "fp8_ds_mla values": dequantize(codes, scales, rope),
    "deepseek_v4": per_page(torch.cat([codes[..., :448], rope], -1), exponents),
    "deepseek_v4 values": dequantize(codes[..., :448], exponents[..., :7].view(torch.float8_e8m0fnu), rope),
    "indexer": per_page(codes[..., :128], key_scales.view(torch.uint8)),
    "indexer values": dequantize(codes[..., :128], key_scales),
}
for name, dtype in {"e4m3": torch.float8_e4m3fn, "e5m2": torch.float8_e5m2}.items():
    tensors[name] = torch.arange(256, dtype=torch.uint8).view(dtype).view(1, 1, 256)
    tensors[f"{name} values"] = tensors[name].float() * torch.tensor(0.3)
save_file(tensors, sys.argv[1])
