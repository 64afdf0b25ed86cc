"""vLLM's groups of ranks, as the taps use them."""

from typing import Any

import torch
from vllm.distributed import get_dp_group, get_ep_group, get_tp_group
from vllm.forward_context import get_forward_context

from .ranks import Ranks


def tensor_parallel_ranks(config: Any) -> Ranks:
    group = get_tp_group()

    def gather_on_host(tensor: torch.Tensor) -> torch.Tensor:
        parts = [torch.empty_like(tensor) for _ in range(group.world_size)]
        torch.distributed.all_gather(parts, tensor, group=group.cpu_group)
        return torch.cat(parts)

    if group.world_size == 1:
        return Ranks()
    return Ranks(
        group.world_size,
        group.rank_in_group,
        lambda tensor: group.all_gather(tensor, 0),
        config.parallel_config.use_sequence_parallel_moe,
        gather_on_host,
    )


def own_tokens(runner: Any) -> slice:
    """Which of the rows that an MoE's router sees are this rank's. Some kernels first gather those of all ranks."""
    if runner.moe_config.dp_size == 1 or not runner.do_naive_dispatch_combine:
        return slice(None)
    sizes = get_forward_context().dp_metadata.get_chunk_sizes_across_dp_rank()
    rank = (get_ep_group() if runner.moe_config.is_sequence_parallel else get_dp_group()).rank_in_group
    return slice(sum(sizes[:rank]), sum(sizes[: rank + 1]))
