"""Faults inside an attention block. `module` is the block."""

import torch


def inner_of(module):
    return next(part for part in module.modules() if hasattr(part, "impl") and hasattr(part, "kv_cache"))


def head_gain(module, fault):
    """vLLM: the decode kernel, or with `prefill` the other one, scales one of its heads."""
    inner = inner_of(module)
    mqa, mha = inner.impl.forward_mqa, getattr(inner.impl, "forward_mha", None)

    def forward_mqa(*args):
        output, lse = mqa(*args)
        output[:, fault["head"]] *= fault["by"]
        return output, lse

    def forward_mha(*args, output, **kwargs):
        mha(*args, output=output, **kwargs)
        output.view(len(output), inner.num_heads, -1)[:, fault["head"]] *= fault["by"]

    if fault.get("prefill"):
        inner.impl.forward_mha = forward_mha
    else:
        inner.impl.forward_mqa = forward_mqa


def late_page(module, _fault):
    """vLLM: a prompt's second page of rows is written over its first."""
    impl = inner_of(module).impl
    write = impl.do_kv_cache_update

    def update(latent, rope, cache, slots, *args):
        write(latent, rope, cache, slots, *args)
        if len(slots) >= 32:
            write(latent[16:32], rope[16:32], cache, slots[:16], *args)

    impl.do_kv_cache_update = update


def rope_pairing(module, fault):
    """vLLM: values half a span apart are turned as a pair, not neighbours. With `keysOnly`, as the cache is written."""
    rotary = module.mla_attn.rotary_emb

    def turn(positions, values, sign=1):
        cos, sin = rotary.cos_sin_cache[positions].float()[:, None].chunk(2, -1)
        low, high = values.float().chunk(2, -1)
        return torch.cat([low * cos - sign * high * sin, high * cos + sign * low * sin], -1).to(values.dtype)

    class Wrong(torch.nn.Module):
        def forward(self, positions, query, key):
            self.keys = turn(positions, key)
            return rotary(positions, query, key) if fault.get("keysOnly") else (turn(positions, query), self.keys)

    wrong = module.mla_attn.rotary_emb = Wrong()
    if fault.get("keysOnly"):
        impl = inner_of(module).impl
        write = impl.do_kv_cache_update
        impl.do_kv_cache_update = lambda latent, _rope, *args: write(latent, wrong.keys, *args)


def softmax_scale(module, fault):
    """Transformers."""
    module.scaling *= fault["by"]


def sparse_fault(module, fault):
    """One of the faults that sparse.py knows by name."""
    inner_of(module).sparse_impl.fault = fault["name"]


INSIDE_FAULTS = {
    "head-gain": head_gain,
    "late-page": late_page,
    "rope-pairing": rope_pairing,
    "softmax-scale": softmax_scale,
    "sparse": sparse_fault,
}
