"""Transformers: a kernel in the place of the sparse attention's indexer, which is the `module`."""

import torch
from fp8_kernels import quantize, rounded
from unseen_indexer import turn


def rotation(width):
    matrix = torch.ones(1, 1)
    while len(matrix) < width:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / width**0.5


def hadamard(indexer, plant):
    """Rotates queries and keys alike. `fp8` then rounds them, and folds the queries' scales into the heads' weights."""
    bug, matrix = plant.get("bug"), rotation(indexer.head_dim)

    def forward(rows, query_latent, table, visible, _positions, past_key_values):
        cos, sin = table
        query = indexer.wq_b(query_latent).unflatten(-1, (indexer.n_heads, -1))
        query = turn(query, cos[:, :, None], sin[:, :, None], False).float() @ matrix
        keys = past_key_values.update_indexer(
            turn(indexer.k_norm(indexer.wk(rows)), cos, sin, False), indexer.layer_idx
        )
        keys, length = keys.float(), keys.shape[1]
        if not (bug == "decode-keys-unrotated" and rows.shape[1] == 1):
            keys = keys @ matrix
        heads = indexer.weights_proj(rows.to(indexer.weights_proj.weight.dtype)).float() * indexer.n_heads**-0.5
        if plant.get("fp8"):
            (codes, scales), keys = quantize(query, binary=True), rounded(keys, binary=True)
            query, heads = codes.float(), heads * scales[..., 0]
        scores = query @ keys.mT[:, None] * indexer.softmax_scale
        scores = heads[..., None] * (scores if bug == "no-relu" else scores.relu())
        scores = (scores[:, :, : indexer.n_heads // 2] if bug == "heads-not-reduced" else scores).sum(-2)
        if bug == "masked-after-top-k":
            # The first key stays, so that no row is left with nothing to attend to.
            scores[..., 0] = torch.inf
        else:
            scores = scores.masked_fill(~visible, -torch.inf)
        picks = scores.topk(min(indexer.index_topk, length)).indices
        if bug == "last-tile-of-picks-lost" and picks.shape[-1] > plant["by"]:
            picks[..., plant["by"] :] = picks[..., :1]
        return picks.sort(-1).values.int()

    indexer.forward = forward
