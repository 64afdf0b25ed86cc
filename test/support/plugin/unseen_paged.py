"""vLLM: kernels in the place of dense MLA's decode and cache write. `module` is the attention block."""

import torch
from inside_faults import inner_of


def decode(module, plant):
    """Splits each request's keys into runs of `split`, and merges the results by their log-sum-exp."""
    impl, bug, split = inner_of(module).impl, plant.get("bug"), plant.get("split", 64)

    def attend(query, cache, table, length):
        page = cache.shape[1]
        pages = table[: (length + page - 1) // page].long()
        if bug == "table-entry-repeated" and len(pages) > 2:
            pages = torch.cat([pages[:-2], pages[-3:-2], pages[-1:]])
        keys = cache[pages].flatten(0, 1)[:length].float()
        scale = keys.shape[-1] ** -0.5 if bug == "scale-of-latent-width" else impl.scale
        parts = [(query.float() @ part.t() * scale, part[:, : impl.kv_lora_rank]) for part in keys.split(split)]
        outs = torch.stack([scores.softmax(-1) @ values for scores, values in parts])
        sums = torch.stack([scores.logsumexp(-1, keepdim=True) for scores, _ in parts])
        if bug == "merged-by-maxima":
            sums = torch.stack([scores.amax(-1, keepdim=True) for scores, _ in parts])
        return (sums.softmax(0) * outs).sum(0).to(query.dtype)

    def forward_mqa(query, cache, metadata, _layer):
        query = torch.cat(query, -1) if isinstance(query, tuple) else query
        requests = zip(query, metadata.decode.block_table, metadata.decode.seq_lens.tolist(), strict=False)
        return torch.stack([attend(row, cache, table, length) for row, table, length in requests]), None

    impl.forward_mqa = forward_mqa


def write(module, _plant):
    """The cache write takes the rope rows as contiguous, though they are a slice of rows twice as wide."""
    impl = inner_of(module).impl
    update = impl.do_kv_cache_update

    def do_kv_cache_update(latent, rope, *args):
        wide = torch.cat([rope, latent[..., : rope.shape[-1]].reshape(rope.shape)], -1)
        update(latent, wide.flatten()[: rope.numel()].view(rope.shape), *args)

    impl.do_kv_cache_update = do_kv_cache_update
