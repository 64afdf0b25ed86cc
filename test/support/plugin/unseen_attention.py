"""Transformers: kernels in the place of MLA's attention, cache and rope. `module` is the attention block."""

import math

import torch
from fp8_kernels import rounded
from unseen_rows import exponent_of, tiles_of, truncated, weight_of

MASKED = -1e30


def serve(module, kernel):
    """`kernel(query, keys, values, visible)` stands in for SDPA. It works in float32, without the batch dimension."""
    from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

    sdpa = ALL_ATTENTION_FUNCTIONS["sdpa"]

    def dispatch(block, query, keys, values, mask, **kwargs):
        if not hasattr(block, "planted_kernel"):
            return sdpa(block, query, keys, values, mask, **kwargs)
        rows, length = query.shape[2], keys.shape[2]
        visible = torch.ones(rows, length, dtype=torch.bool).tril(length - rows) if mask is None else mask[0, 0]
        out = block.planted_kernel(query[0].float(), keys[0].float(), values[0].float(), visible)
        return out.transpose(0, 1)[None].to(query.dtype).contiguous(), None

    if not hasattr(sdpa, "planted"):
        dispatch.planted = True
        ALL_ATTENTION_FUNCTIONS["sdpa"] = dispatch
    module.planted_kernel = kernel


def scores_of(module, query, keys, visible):
    return (query @ keys.mT * module.scaling).masked_fill(~visible, MASKED)


def flash(module, plant):
    """Online softmax over tiles of keys. `fp8` rounds the queries and the probabilities too."""
    bug, tile = plant.get("bug"), plant.get("tile", 64)

    def kernel(query, keys, values, visible):
        rows, length = visible.shape
        at, columns = torch.arange(length - rows, length)[:, None], torch.arange(length)
        if bug == "own-key-missed" and rows == 1 and length > 1:
            visible = visible & (columns < at)
        if bug == "diagonal-tile-leaks":
            visible = visible | ((columns == at + 1) & (columns % tile != 0))
        if bug == "window-left-on":
            visible = visible & (columns > at - plant["by"])
        scores = scores_of(module, rounded(query) if plant.get("fp8") else query, keys, visible)
        if bug == "soft-cap-left-on":
            scores = torch.where(visible, (scores / plant["by"]).tanh() * plant["by"], scores)
        if bug == "empty-picks-read-slot-0":
            empty = (module.indexer.index_topk - visible.sum(-1)).clamp_min(0)
            scores[..., 0] += empty.log1p()
        top, total, out = torch.full_like(scores[..., :1], MASKED), 0, 0
        for part, part_values in zip(scores.split(tile, -1), values.split(tile, 1), strict=True):
            new_top = torch.maximum(top, part.amax(-1, keepdim=True))
            shrink, weights, top = (top - new_top).exp(), (part - new_top).exp(), new_top
            total = total * shrink + weights.sum(-1, keepdim=True)
            if bug == "small-rescale-skipped":
                shrink = shrink.masked_fill(shrink > plant["by"], 1)
            weights = (weights * 256).to(torch.float8_e4m3fn).float() / 256 if plant.get("fp8") else weights.bfloat16()
            out = out * shrink + weights.float() @ part_values
        return out / total

    serve(module, kernel)


def merged(module, plant):
    """A prefill chunk attends to the cached rows and to its own apart, and merges the two by base-2 log-sum-exp."""

    def kernel(query, keys, values, visible):
        rows, length = visible.shape
        scores = scores_of(module, query, keys, visible)
        if rows in (1, length):
            return scores.softmax(-1) @ values
        sizes = [length - rows, rows]
        parts = list(zip(scores.split(sizes, -1), values.split(sizes, 1), strict=True))
        outs = torch.stack([(part.softmax(-1) @ part_values).bfloat16() for part, part_values in parts])
        sums = torch.stack([part.logsumexp(-1, keepdim=True) for part, _ in parts]) / math.log(2)
        shares = (sums if plant.get("bug") == "read-as-natural" else sums * math.log(2)).softmax(0)
        return (shares * outs).sum(0)

    serve(module, kernel)


def absorbed_decode(module, plant):
    """Decode rows attend to the latent rows themselves, with the up-projection folded into query and output."""
    expand, nope, held = module.expand_kv, module.qk_nope_head_dim, {}

    def expand_kv(latent, rope):
        held.update(latent=latent[0, 0].float(), rope=rope[0, 0].float())
        return expand(latent, rope)

    def kernel(query, keys, values, visible):
        if len(visible) > 1:
            return scores_of(module, query, keys, visible).softmax(-1) @ values
        up = weight_of(module.kv_b_proj).unflatten(0, (module.num_heads, -1))
        latent, rope = held["latent"], held["rope"]
        if plant.get("bug") == "scale-mantissa-dropped":
            codes, scales = tiles_of(latent, plant["tile"])
            latent = (codes * exponent_of(scales)).flatten(-2)
        if plant.get("bug") == "rope-descaled-too":
            rope = rope * plant["by"]
        query = torch.cat([(query[..., :nope] @ up[:, :nope]).bfloat16().float(), query[..., nope:]], -1)
        attended = scores_of(module, query, torch.cat([latent, rope], -1), visible).softmax(-1) @ latent
        return attended.bfloat16().float() @ up[:, nope:].mT

    module.expand_kv = expand_kv
    serve(module, kernel)


def cache_read(module, plant):
    """Keys are read soundly. Values take their scales from a layout that transposes each 4 tokens by 4 tiles."""
    expand = module.expand_kv

    def expand_kv(latent, rope):
        codes, scales = tiles_of(latent[0, 0], plant["tile"])
        whole = len(scales) // 4 * 4
        scales[:whole] = scales[:whole].reshape(whole // 4, 4, 4).mT.reshape(whole, 4, 1).clone()
        misread = (codes * scales).flatten(-2)[None, None].to(latent.dtype)
        return expand(latent, rope)[0], expand(misread, rope)[1]

    module.expand_kv = expand_kv


def cache_write(module, plant):
    """An fp8 cache with one static scale for latent and rope. `limit` is the largest magnitude that it holds."""
    attend = module.forward

    def stored(rows):
        if plant.get("bug") == "truncates":
            return truncated(rows, min(128, rows.shape[-1])).to(rows.dtype)
        scale = plant["limit"] / 448
        return ((rows.float() / scale).clamp(-448, 448).to(torch.float8_e4m3fn).float() * scale).to(rows.dtype)

    def forward(*args, **kwargs):
        held = kwargs["past_key_values"].layers[module.layer_idx]
        write = held.update
        held.update = lambda latent, rope, *rest, **named: write(stored(latent), stored(rope), *rest, **named)
        try:
            return attend(*args, **kwargs)
        finally:
            del held.update

    module.forward = forward


def rope_table(module, plant):
    """The block's own table of cosines and sines, computed in float64 and kept in float16."""
    attend, bug, width = module.forward, plant.get("bug"), module.qk_rope_head_dim
    theta = module.config.rope_parameters["rope_theta"]

    def forward(*args, position_embeddings, **kwargs):
        at = kwargs["position_ids"][..., None].double()
        rates = theta ** -(torch.arange(0, width, 2).double() / width)
        if bug == "decode-one-ahead" and at.numel() == 1:
            at = at + 1
        angles = (at * rates).bfloat16().double() if bug == "bfloat16-angles" else at * rates
        angles, dtype = torch.cat([angles, angles], -1), position_embeddings[0].dtype
        table = angles.cos().half().to(dtype), angles.sin().half().to(dtype)
        return attend(*args, position_embeddings=table, **kwargs)

    module.forward = forward
