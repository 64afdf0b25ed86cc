"""Gives vLLM's generic DeepSeek layers the conventions of its CUDA sparse path.

Blocks return partial sums, which the next norm reduces. In a step of `least` rows or more, attention is handed only
this rank's padded slice of the rows.
"""

import types

import torch
from vllm.distributed import get_tp_group


def adopt(layers, least):
    for layer in layers:
        layer.self_attn.o_proj.reduce_results = False
        if hasattr(layer.mlp, "experts"):
            layer.mlp.experts.moe_config.skip_final_all_reduce = True
        else:
            layer.mlp.down_proj.reduce_results = False
        layer.self_attn.forward = gathering(layer.self_attn.forward)
        layer.slice_from = least
        layer.forward = types.MethodType(forward, layer)


def gathering(attend):
    def attention(positions, hidden_states):
        if len(hidden_states) < len(positions):
            hidden_states = get_tp_group().all_gather(hidden_states.contiguous(), 0)[: len(positions)]
        return attend(positions, hidden_states, None)

    return attention


def forward(self, positions, hidden_states, residual, *_):
    group = get_tp_group()
    if residual is None:
        hidden_states, residual = self.input_layernorm(hidden_states), hidden_states
    else:
        hidden_states, residual = self.input_layernorm(hidden_states, residual)
    if len(positions) >= self.slice_from:
        padded = torch.nn.functional.pad(hidden_states, (0, 0, 0, -len(positions) % group.world_size))
        hidden_states = padded.chunk(group.world_size)[group.rank_in_group]
    partial = self.self_attn(positions=positions, hidden_states=hidden_states)
    hidden_states, residual = self.post_attention_layernorm(group.all_reduce(partial), residual)
    return group.all_reduce(self.mlp(hidden_states)), residual
