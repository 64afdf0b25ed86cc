"""vLLM: a kernel in the place of dense MLA's decode. `module` is the attention block."""

import torch
from inside_faults import inner_of


def walk(module, plant):
    """Online softmax over each request's pages, from the last to the first."""
    impl, bug = inner_of(module).impl, plant.get("bug")

    def attend(query, cache, table, length):
        page, rank = cache.shape[1], impl.kv_lora_rank
        pages = table[: (length + page - 1) // page].long()
        keys = cache[pages].flatten(0, 1)[:length].float()
        if bug == "table-too-narrow":
            keys = keys[torch.arange(length) % (plant["by"] * page)]
        query = query.float()
        if bug == "rope-tail-not-loaded":
            query = torch.cat([query[:, : -plant["by"]], torch.zeros_like(query[:, -plant["by"] :])], -1)
        top, total, out = torch.full((len(query), 1), -1e30), 0, 0
        for part in reversed(keys.split(page)):
            scores = query @ part.t() * impl.scale
            new_top = torch.maximum(top, scores.amax(-1, keepdim=True))
            shrink, weights, top = (top - new_top).exp(), (scores - new_top).exp(), new_top
            total = total * (1 if bug == "total-not-rescaled" else shrink) + weights.sum(-1, keepdim=True)
            out = out * shrink + weights.to(cache.dtype).float() @ part[:, :rank]
        return out / total

    def forward_mqa(query, cache, metadata, _layer):
        query = torch.cat(query, -1) if isinstance(query, tuple) else query
        requests = zip(query, metadata.decode.block_table, metadata.decode.seq_lens.tolist(), strict=False)
        return torch.stack([attend(row, cache, table, length) for row, table, length in requests]).to(query.dtype), None

    impl.forward_mqa = forward_mqa
