"""Faults inside an attention block. `module` is the block."""

import types

import torch
from fp8_kernels import rounded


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


def query_before_norm(module, _fault):
    """Transformers: the indexer's query is projected from what the norm took in."""
    raw = []
    module.q_a_layernorm.register_forward_pre_hook(lambda _module, args: raw.append(args[0]))
    module.indexer.wq_b.register_forward_pre_hook(lambda *_: raw.pop())


def fp8_indexer(module, scheme):
    """Transformers, and no fault. `hadamard` rotates query and keys first, and `binary` makes scales powers of two.

    `projections` rounds their weights and inputs too, and `factor` scales all scores.
    """
    indexer, forward = module.indexer, module.indexer.forward
    turn = torch.eye(indexer.head_dim)
    if scheme.get("hadamard"):
        turn = torch.ones(1, 1)
        while len(turn) < indexer.head_dim:
            turn = torch.kron(turn, torch.tensor([[1.0, 1.0], [1.0, -1.0]]) / 2**0.5)
    for linear in (indexer.wq_b, indexer.wk) if scheme.get("projections") else ():
        linear.weight.data = rounded(linear.weight.data).to(linear.weight.dtype)
        linear.register_forward_pre_hook(lambda _module, args: rounded(args[0]).to(args[0].dtype))

    def coarse(values):
        return rounded(values.float() @ turn, binary=scheme.get("binary", False))

    class RoundedQuery(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, func, _types, args=(), kwargs=None):
            if func is torch.matmul and args[0].shape[-2:] == (indexer.n_heads, indexer.head_dim):
                args = coarse(args[0]) * scheme.get("factor", 1), args[1]
            return func(*args, **(kwargs or {}))

    def in_fp8(*args, past_key_values):
        cache = types.SimpleNamespace(update_indexer=lambda keys, at: past_key_values.update_indexer(coarse(keys), at))
        with RoundedQuery():
            return forward(*args, past_key_values=cache)

    indexer.forward = in_fp8


def unheard_indexer(module, _fault):
    """Transformers, and no fault: the probe cannot tell which product has the query."""
    module.indexer.wk.register_forward_hook(lambda _module, _args, keys: torch.matmul(keys, torch.eye(32).to(keys)))


def sparse_fault(module, fault):
    """One of the faults that sparse.py knows by name."""
    inner_of(module).sparse_impl.fault = fault["name"]


INSIDE_FAULTS = {
    "head-gain": head_gain,
    "late-page": late_page,
    "rope-pairing": rope_pairing,
    "softmax-scale": softmax_scale,
    "query-before-norm": query_before_norm,
    "fp8-indexer": fp8_indexer,
    "unheard-indexer": unheard_indexer,
    "sparse": sparse_fault,
}
