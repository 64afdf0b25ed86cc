"""Where vLLM keeps a block's routing and its indexer's selection."""

import inspect
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import torch
from torch import nn

from .blocks import Block, make_blocks
from .inside_vllm import VllmSource
from .patch import replace, watch
from .router import Routed, Router
from .structure import Part, find_with, parameters_of
from .vllm_ranks import own_tokens
from .vllm_sparse import read_selection


def find_blocks(parts: list[Part], config: Any) -> list[Block]:
    def details(part: Part, _router: nn.Module | None) -> dict[str, Any]:
        own = attention_details(part.module) if part.kind == "attn" else feed_forward_details(part.module, config)
        return own | {"entries": find_entries(part.holder, part.module)}

    return make_blocks(parts, details)


def find_entries(layer: nn.Module, block: nn.Module) -> tuple[str, ...]:
    """CUDA layers call some blocks past `forward`, by such methods as `forward_cuda` and `forward_unfinalized`."""
    forwards = (inspect.unwrap(vars(kind)["forward"]) for kind in type(layer).__mro__ if "forward" in vars(kind))
    called = {name for forward in forwards for name in forward.__code__.co_names if name.startswith("forward_")}
    own = (name for name in sorted(called) if hasattr(type(block), name))
    return ("forward", *(name for name in own if {"hidden_states", "x"} & parameters_of(block, name)))


def attention_details(module: nn.Module) -> dict[str, Any]:
    inner = find_with(module, "impl", "layer_name")
    impl: Any = getattr(inner, "impl", None)
    indexer = getattr(module, "indexer", None)
    inside = cache(partial(VllmSource, inner, indexer)) if hasattr(impl, "forward_mqa") else None
    if getattr(impl, "topk_indices_buffer", None) is None:
        return {"inside": inside}
    own = indexer is not None and not getattr(find_with(module, "skip_topk"), "skip_topk", False)
    return {"inside": inside, "selection": lambda _: read_selection(inner), "facts": {"indexer": own}}


def feed_forward_details(module: nn.Module, config: Any) -> dict[str, Any]:
    runner = find_with(module, "router", "routed_experts")
    if runner is None:
        return {}
    # To stay within float16, vLLM leaves the routed scaling factor out, and the model shrinks its residual to match.
    shrunk = config.model_config.dtype == torch.float16 and runner.shared_experts is not None
    return {"router": find_router(runner), "unit": runner.routed_scaling_factor if shrunk else 1.0}


def find_router(runner: Any) -> Router:
    experts = runner.routed_experts
    kernel: Any = getattr(getattr(experts.quant_method, "moe_kernel", None), "fused_experts", None)
    reports_ids = hasattr(experts, "routing_sink") and getattr(kernel, "supports_routing_replay_capture", bool)()

    def listen_modular(stack: ExitStack, report: Callable[[Routed], None]) -> None:
        def selected(result: Any, hidden_states: Any, router_logits: torch.Tensor, *_: Any, **__: Any) -> None:
            own = own_tokens(runner)
            report(Routed(router_logits[own], logical_ids(runner, result[1][own]), result[0][own]))

        watch(stack, runner.router, "select_experts", selected)

    def listen_monolithic(stack: ExitStack, report: Callable[[Routed], None]) -> None:
        reported: deque[torch.Tensor] = deque(maxlen=1)

        def computed(_result: Any, x: torch.Tensor, router_logits: torch.Tensor, *_: Any, **__: Any) -> None:
            own = own_tokens(runner)
            report(Routed(router_logits[own], reported.pop()[: len(x)][own].int() if reported else None))

        if reports_ids:
            from vllm.model_executor.layers.fused_moe.routed_experts_capturer import RoutedExpertsSink

            replace(stack, experts, "routing_sink", RoutedExpertsSink(kernel.moe_config, reported.append))
        watch(stack, experts, "forward_monolithic", computed)
        # With data parallelism, newer releases route a padded batch themselves and hand the kernel the result.
        listen_modular(stack, report)

    return Router(
        experts=runner.moe_config.num_logical_experts,
        top_k=experts.top_k,
        scoring=experts.scoring_func,
        bias=experts.e_score_correction_bias,
        groups=experts.num_expert_group or 1,
        top_groups=experts.topk_group or 1,
        listen=listen_monolithic if runner.is_monolithic else listen_modular,
        by_token=getattr(experts, "hash_indices_table", None) is not None,
        recompute=runner.router.select_experts,
        source="recomputed" if runner.is_monolithic and not reports_ids else "kernel",
    )


def logical_ids(runner: Any, ids: torch.Tensor) -> torch.Tensor:
    """With expert load balancing the router names replicas, which differ from run to run."""
    if runner.eplb_state is None:
        return ids
    replicas = runner.eplb_state.logical_to_physical_map
    logical: torch.Tensor = (replicas == ids[:, :, None, None]).any(-1).int().argmax(-1)
    return logical
