"""vLLM's tensor-parallel group, as the taps use it."""

from typing import Any

import torch
from vllm.distributed import get_tp_group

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
