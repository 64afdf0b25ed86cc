"""Sparse MLA in float64, by torch's own attention over expanded keys and values."""

import sys

import torch
from safetensors.torch import save_file

torch.manual_seed(0)
tensors = {}
for name, (heads, latent, rope, picks, size) in {
    "glm": (64, 512, 64, 301, 1),
    "odd": (3, 48, 16, 6, 1),
    "one key": (5, 8, 0, 1, 1),
    "huge logits": (4, 32, 8, 50, 3000),
}.items():
    cache, selection = torch.randn(2 * picks, latent + rope), torch.randperm(2 * picks)[:picks]
    keys_up, values_up = torch.randn(2, heads, 12, latent, dtype=torch.float64) / latent**0.5
    query = size * torch.randn(heads, 12 + rope, dtype=torch.float64)
    compressed, turned = cache.double().split([latent, rope], 1)
    keys = torch.cat([compressed @ keys_up.mT, turned.expand(heads, -1, -1)], -1)
    mask = torch.zeros(1, len(cache), dtype=torch.bool).index_fill(1, selection, True)
    attended = torch.nn.functional.scaled_dot_product_attention(
        query[:, None], keys, compressed @ values_up.mT, mask, scale=0.25
    )
    absorbed = torch.cat([(query[:, None, :12] @ keys_up)[:, 0], query[:, 12:]], 1)
    parts = {"query": absorbed, "cache": cache, "selection": selection, "weights": values_up, "output": attended}
    tensors |= {f"{name}/{part}": value.clone() for part, value in parts.items()}
save_file(tensors, sys.argv[1])
