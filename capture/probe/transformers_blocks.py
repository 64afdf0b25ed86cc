"""Where transformers keeps a block's routing and its indexer's selection."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from inspect import isfunction, unwrap
from typing import Any

import torch
from torch import nn

from .blocks import Block, make_blocks
from .inside_transformers import TransformersSource
from .router import Routed, Router
from .structure import Part, find_with, holds_experts


def find_blocks(parts: list[Part], config: Any) -> list[Block]:
    def details(part: Part, router: nn.Module | None) -> dict[str, Any]:
        if part.kind == "attn":
            return attention_details(part.module, config)
        return {"router": find_router(part.module, router, config)} if part.kind == "moe" else {}

    return make_blocks(parts, details)


def attention_details(module: nn.Module, config: Any) -> dict[str, Any]:
    inside = cache(partial(TransformersSource, module)) if hasattr(module, "kv_b_proj") else None
    owner = find_with(module, "indexer")
    if owner is None or not hasattr(config, "index_topk"):
        return {"inside": inside}
    latest: dict[str, torch.Tensor] = {}
    module.register_forward_pre_hook(
        lambda _m, _a, kwargs: latest.update(picks=kwargs.get("prev_topk_indices")), with_kwargs=True
    )
    if owner.indexer is not None:
        owner.indexer.register_forward_hook(lambda _m, _a, picks: latest.update(picks=picks))

    def selection(result: Any) -> torch.Tensor:
        handed_on = [value for value in result[2:] if value is not None]
        picks = [*handed_on, latest["picks"]][0][0]
        return nn.functional.pad(picks, (0, max(0, config.index_topk - picks.shape[1])), value=-1)

    return {"inside": inside, "selection": selection, "facts": {"indexer": owner.indexer is not None}}


def find_router(block: nn.Module, beside: nn.Module | None, config: Any) -> Router | None:
    """Routers return results in many orders. So logits come from the gate, and picks from what the experts get."""
    experts = [module for module in block.modules() if holds_experts(module)][-1]
    modules = list((beside or block).modules())
    top_k = first_of([*modules, config], "top_k", "top_k_experts", "num_experts_per_tok")
    gate, count = find_gate(modules, first_of([experts, *modules], "num_experts"), config.hidden_size)
    if gate is None or top_k is None or (experts is block and not beside):
        return None

    def listen(stack: ExitStack, report: Callable[[Routed], None]) -> None:
        scores: list[torch.Tensor] = []

        def gated(_module: Any, _args: Any, result: Any) -> None:
            scores[:] = [value.flatten(0, -2) for value in tensors_in(result) if is_scores(value, count)]

        def called(_module: Any, args: Any, kwargs: dict[str, Any]) -> None:
            given = [value.flatten(0, -2) for value in tensors_in((*args, *kwargs.values()))[1:] if value.dim() > 1]
            picks = {value.is_floating_point(): value for value in given if value.shape[1] == top_k}
            if len(picks) == 2:
                report(Routed(scores[0], picks[False], picks[True]))
            elif len(scores) == 2:
                # Llama 4 runs every expert, with a weight of zero where it was not chosen.
                weights, ids = scores[0].topk(top_k)
                report(Routed(scores[1], ids, weights))

        stack.enter_context(gate.register_forward_hook(gated))
        stack.enter_context(experts.register_forward_pre_hook(called, with_kwargs=True))

    bias = first_of(modules, "e_score_correction_bias", "expert_bias")
    # Only a bias makes the kind of score matter. A wrong guess shows, since the choices then cannot be repeated.
    methods = (method for owner in (gate, block) for method in vars(type(owner)).values() if isfunction(method))
    is_sigmoid = bias is not None and any("sigmoid" in unwrap(method).__code__.co_names for method in methods)
    return Router(
        experts=count,
        top_k=top_k,
        scoring=getattr(config, "scoring_func", None) or ("sigmoid" if is_sigmoid else "softmax"),
        bias=bias,
        groups=first_of(modules, "num_group", "n_group") or 1,
        top_groups=first_of(modules, "topk_group") or 1,
        listen=listen,
        by_token=hasattr(gate, "tid2eid"),
    )


def find_gate(modules: list[nn.Module], experts: int | None, hidden: int) -> tuple[nn.Module | None, int]:
    """The router or linear layer whose one matrix gives the logits, and how many. LongCat has more than experts."""
    for module in modules[1:] or modules:
        counts = [len(weight) for weight in module.parameters() if weight.shape[1:] == (hidden,)]
        if len(counts) == 1 and (hasattr(module, "top_k") or counts == [experts]):
            return module, counts[0]
    return None, 0


def first_of(owners: list[Any], *names: str) -> Any:
    values = (getattr(owner, name, None) for owner in owners for name in names)
    return next((value for value in values if value is not None), None)


def tensors_in(values: Any) -> list[torch.Tensor]:
    return [value for value in (values if isinstance(values, tuple) else [values]) if isinstance(value, torch.Tensor)]


def is_scores(value: torch.Tensor, experts: int) -> bool:
    return value.is_floating_point() and value.dim() > 1 and value.shape[-1] == experts
