"""Listens to a stand-in for a monolithic MoE kernel, through vLLM's real routing sink, and prints what was heard."""

import json
from contextlib import ExitStack
from types import SimpleNamespace as Fields

import torch

from capture.probe.vllm_blocks import find_router

CONFIG = Fields(use_ep=False, dp_size=1, max_num_tokens=8, experts_per_token=2, device="cpu", num_logical_experts=4)
ROWS, LOGITS, KERNEL_IDS = torch.zeros(1, 8), torch.tensor([[3.0, 2.0, 2.0, 0.0]]), [[2, 0]]


def select_experts(hidden_states, router_logits):
    return torch.tensor([[0.75, 0.25]]), torch.tensor([[0, 1]])


def heard(reports_ids, precomputed=False):
    def forward_monolithic(x, router_logits=None, input_ids=None):
        if sink := experts.routing_sink:
            sink.buffer[: len(x)] = torch.tensor(KERNEL_IDS)
            sink.capture_fn(sink.buffer[: len(x)])

    kernel = Fields(moe_config=CONFIG, supports_routing_replay_capture=lambda: reports_ids)
    experts = Fields(quant_method=Fields(moe_kernel=Fields(fused_experts=kernel)), routing_sink=None, top_k=2)
    vars(experts).update(global_num_experts=4, scoring_func="sigmoid", e_score_correction_bias=None)
    vars(experts).update(num_expert_group=None, topk_group=None, forward_monolithic=forward_monolithic)
    runner = Fields(routed_experts=experts, moe_config=CONFIG, is_monolithic=True, eplb_state=None)
    runner.router = Fields(select_experts=select_experts)
    router, calls = find_router(runner), []
    with ExitStack() as stack:
        router.listen(stack, calls.append)
        if precomputed:
            runner.router.select_experts(hidden_states=ROWS, router_logits=LOGITS)
        else:
            experts.forward_monolithic(x=ROWS, router_logits=LOGITS, input_ids=None)
        [routed] = calls
        ids = router.complete(ROWS, routed)[0].tolist()
    assert experts.routing_sink is None and len(calls) == 1
    return [router.source, ids]


print(json.dumps({"sink": heard(True), "no sink": heard(False), "precomputed": heard(True, precomputed=True)}))
