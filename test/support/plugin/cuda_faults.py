"""Faults around vLLM's real CUDA kernels. Those of sparse attention need FlashMLA and `fp8_ds_mla` pages."""

import torch
from inside_faults import inner_of


def scale_attribute(module, fault):
    """Multiplies the number or tensor at the path `of`. With `at`, only that slice of it, such as an expert's."""
    *path, name = fault["of"].split(".")
    for step in path:
        module = getattr(module, step)
    value = getattr(module, name)
    if isinstance(value, torch.Tensor):
        value.data[fault.get("at", ...)] *= fault["by"]
    else:
        setattr(module, name, value * fault["by"])


def graph_gain(module, fault):
    module.register_forward_hook(
        lambda _m, _a, out: out * fault["by"] if torch.cuda.is_current_stream_capturing() else out
    )


def misread(change):
    """The kernel reads what `change` makes of the cache or of the selection, and both are put back afterwards."""

    def plant(module, fault):
        impl = inner_of(module).impl
        attend = impl.forward_mqa

        def forward_mqa(query, cache, *rest):
            picks = impl.topk_indices_buffer
            sound_cache, sound_picks = cache.clone(), picks.clone()
            change(cache.view(torch.uint8), picks, fault)
            result = attend(query, cache, *rest)
            cache.copy_(sound_cache)
            picks.copy_(sound_picks)
            return result

        impl.forward_mqa = forward_mqa

    return plant


def first_scale(cache, _picks, _fault):
    """All four tiles of a token take the first one's scale."""
    cache[..., 516:528] = cache[..., 512:516].repeat(1, 1, 3)


def drop_rope(cache, _picks, fault):
    """The last `by` of a token's 64 rope values are zero."""
    cache[..., 656 - 2 * fault["by"] :] = 0


def drop_picks(_cache, picks, fault):
    picks[:, -fault["by"] :] = -1


CUDA_FAULTS = {
    "attribute": scale_attribute,
    "graph-gain": graph_gain,
    "first-scale": misread(first_scale),
    "drop-rope": misread(drop_rope),
    "drop-picks": misread(drop_picks),
}
