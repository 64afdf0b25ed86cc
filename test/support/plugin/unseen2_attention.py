"""Transformers: kernels in the place of MLA's attention, cache and rope. `module` is the attention block."""

import math

import torch
from fp8_kernels import rounded
from unseen2_rows import cast
from unseen_attention import MASKED, scores_of, serve


def by_head(rows):
    """The fp8 codes, and one scale for each head."""
    scales = rows.abs().amax((1, 2), keepdim=True).clamp_min(1e-12) / 448
    return cast(rows / scales), scales


def merge(outs, sums):
    return (torch.stack(sums).softmax(0) * torch.stack(outs)).sum(0)


def split(module, plant):
    """Attends to runs of `split` keys in base 2, and merges them. `fp8` lists which of q, k, v and p are rounded."""
    bug, size, narrow = plant.get("bug"), plant.get("split", 64), plant.get("fp8", "")

    def operand(name, rows):
        if name not in narrow:
            return rows
        codes, scales = by_head(rows)
        return codes * (scales[:1] if bug == f"first-head-{name}-scale" else scales)

    def kernel(query, keys, values, visible):
        rows, length = visible.shape
        query, keys, values = operand("q", query), operand("k", keys), operand("v", values)
        if bug == "mask-from-top-left" and rows > 1:
            visible = torch.ones_like(visible).tril()
        if bug == "length-floored-to-splits" and rows == 1 and length > size:
            visible = visible & (torch.arange(length) < length // size * size)
        scores = scores_of(module, query, keys, visible)
        if not (bug == "log2e-missed-in-decode" and rows == 1):
            scores = scores * math.log2(math.e)
        outs, sums = [], []
        for part, part_values in zip(scores.split(size, -1), values.split(size, 1), strict=True):
            top = part.amax(-1, keepdim=True)
            weights = (part - top).exp2()
            total = weights.sum(-1, keepdim=True)
            if "p" in narrow:
                weights = cast(weights * 448) / 448
            outs.append(weights @ part_values / total)
            sums.append((top + total.log2()) * math.log(2))
        if bug == "split-counted-twice" and rows == 1 and len(outs) > 1:
            outs, sums = [*outs, outs[-1]], [*sums, sums[-1]]
        if bug == "zero-sink":
            outs, sums = [*outs, torch.zeros_like(outs[0])], [*sums, torch.zeros_like(sums[0])]
        if bug == "bfloat16-sums":
            # The kernel adds an offset to its maxima, so the sums that it hands on are large.
            sums = [(part + plant["by"]).bfloat16().float() for part in sums]
        return merge(outs, sums)

    serve(module, kernel)


def with_context(module, plant):
    """A prefill chunk gathers its cached context through a workspace of `workspace` rows, and merges as it goes."""
    bug, workspace = plant.get("bug"), plant.get("workspace", 64)

    def kernel(query, keys, values, visible):
        rows, length = visible.shape
        context = length - rows if rows > 1 else 0
        runs = [slice(start, min(start + workspace, context)) for start in range(0, context, workspace)]
        if bug == "context-not-accumulated":
            runs = runs[-1:]
        outs, sums = [], []
        for run in [*runs, slice(context, length)]:
            cached = run.start < context
            part_keys, part_values = keys[:, run], values[:, run]
            if bug == "gather-skips-scale" and cached:
                nope = module.qk_nope_head_dim
                part_keys = torch.cat([part_keys[..., :nope] / plant["by"], part_keys[..., nope:]], -1)
                part_values = part_values / plant["by"]
            scores = scores_of(module, query, part_keys, visible[:, run])
            total = scores.logsumexp(-1, keepdim=True).clamp_min(MASKED)
            if bug == "sums-transposed" and cached:
                total = total.transpose(0, 1).reshape(total.shape)
            outs.append((scores.softmax(-1) @ part_values).bfloat16().float())
            sums.append(total)
        return merge(outs, sums)

    serve(module, kernel)


def packed_cache(module, plant):
    """The latent is cached in fp8 with a scale for every `tile` columns, and the rope part stays wide."""
    attend, bug = module.forward, plant.get("bug")

    def stored(latent, rope):
        packed = rounded(latent, plant["tile"])
        if bug == "e5m2":
            packed, rope = cast(latent.float(), torch.float8_e5m2), cast(rope.float(), torch.float8_e5m2)
        if bug == "scale-too-large":
            packed = cast(latent.float() / plant["by"]) * plant["by"]
        if bug == "padding-written-to-slot" and latent.shape[2] % 16 and latent.shape[2] > 1:
            # Padded rows are zeros, and their slot is 0 where it should be -1.
            packed[:, :, 0], rope = 0, rope.index_fill(2, torch.tensor(0), 0)
        return packed.to(latent.dtype), rope.to(latent.dtype)

    def forward(*args, **kwargs):
        held = kwargs["past_key_values"].layers[module.layer_idx]
        write = held.update
        held.update = lambda latent, rope, *rest, **named: write(*stored(latent, rope), *rest, **named)
        try:
            return attend(*args, **kwargs)
        finally:
            del held.update

    module.forward = forward


def stretched_rope(module, plant):
    """A table built from another `theta`, or with YaRN's `factor` on its slower pairs, or that ends at `positions`."""
    attend, width = module.forward, module.qk_rope_head_dim
    rates = plant.get("theta", module.config.rope_parameters["rope_theta"]) ** -(torch.arange(0, width, 2) / width)
    ramp = torch.linspace(-0.25, 2, len(rates)).clamp(0, 1)
    rates = rates * (1 - ramp + ramp / plant.get("factor", 1))

    def forward(*args, position_embeddings, **kwargs):
        at = kwargs["position_ids"].clamp_max(plant.get("positions", 1 << 30) - 1)
        angles, dtype = (at[..., None] * rates).repeat(1, 1, 2), position_embeddings[0].dtype
        return attend(*args, position_embeddings=(angles.cos().to(dtype), angles.sin().to(dtype)), **kwargs)

    module.forward = forward
