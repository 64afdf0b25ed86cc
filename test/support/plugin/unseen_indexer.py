"""Transformers: kernels in the place of the sparse attention's indexer, which is the `module`."""

import torch
from fp8_kernels import rounded

#: The top-k buffer that layers share.
buffer = {}


def turn(rows, cos, sin, by_halves):
    width = cos.shape[-1]
    cos, sin, rope = cos[..., : width // 2], sin[..., : width // 2], rows[..., :width]
    first, second = rope.chunk(2, -1) if by_halves else (rope[..., 0::2], rope[..., 1::2])
    return torch.cat([first * cos - second * sin, second * cos + first * sin, rows[..., width:]], -1)


def fused(indexer, plant):
    """`fp8` rounds queries and keys, with a power of two for each one's scale."""
    bug = plant.get("bug")

    def forward(rows, query_latent, table, visible, _positions, past_key_values):
        cos, sin = table
        query = indexer.wq_b(query_latent).unflatten(-1, (indexer.n_heads, -1))
        query = turn(query, cos[:, :, None], sin[:, :, None], bug == "rope-by-halves")
        keys = turn(indexer.k_norm(indexer.wk(rows)), cos, sin, bug == "rope-by-halves")
        if plant.get("fp8"):
            query, keys = rounded(query, binary=True), rounded(keys, binary=True).to(keys.dtype)
        keys = past_key_values.update_indexer(keys, indexer.layer_idx)
        length, cut = keys.shape[1], plant.get("by")
        if bug == "slots-wrap" and length > cut:
            keys[:, torch.arange(cut, length) % cut] = keys[:, cut:].clone()
        keys = keys.float()
        if bug == "key-scales-ignored":
            keys = keys / keys.abs().amax(-1, keepdim=True)
        scores = (query.float() @ keys.mT[:, None] * indexer.softmax_scale).relu()
        heads = indexer.weights_proj(rows.to(indexer.weights_proj.weight.dtype)).float() * indexer.n_heads**-0.5
        scores = (heads[..., None] * scores).sum(-2)
        if bug == "candidates-overflow":
            scores[..., cut:] = scores.amin() - 1
        return scores.masked_fill(~visible, -torch.inf).topk(min(indexer.index_topk, length)).indices.int()

    indexer.forward = forward


def borrowed(indexer, plant):
    """Layer `lender` fills the buffer. The others read it, as if they had no indexer of their own."""
    select = indexer.forward

    def forward(*args, **kwargs):
        picks = select(*args, **kwargs)
        if indexer.layer_idx == plant["lender"]:
            buffer["picks"] = picks
        return buffer["picks"].clone()

    indexer.forward = forward


def shuffled(indexer, _plant):
    """The same picks, in another order on every call."""
    select = indexer.forward

    def forward(*args, **kwargs):
        picks = select(*args, **kwargs)
        return picks[..., torch.randperm(picks.shape[-1])]

    indexer.forward = forward
