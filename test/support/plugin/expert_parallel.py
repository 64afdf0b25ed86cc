"""What expert parallelism lacks on a CPU: two collectives, and a kernel that heeds which experts are its own."""

import torch


def all_gatherv(self, input_, dim=0, sizes=None):
    def gather(own):
        parts = [None] * self.world_size
        torch.distributed.all_gather_object(parts, own.clone(), group=self.cpu_group)
        assert sizes is None or [len(part) for part in parts] == sizes
        return torch.cat(parts)

    return gather(input_) if isinstance(input_, torch.Tensor) else [gather(own) for own in input_]


def reduce_scatterv(self, input_, dim=0, sizes=None):
    total = input_.to(torch.float32, copy=True)
    torch.distributed.all_reduce(total, group=self.cpu_group)
    return total.split(sizes)[self.rank_in_group].to(input_.dtype)


def heeding_expert_map(apply):
    def apply_own(self, *, topk_ids, topk_weights, expert_map, **rest):
        if expert_map is not None:
            own = expert_map[topk_ids.long()]
            topk_ids, topk_weights = own.clamp(min=0).to(topk_ids.dtype), topk_weights * (own >= 0)
        return apply(self, topk_ids=topk_ids, topk_weights=topk_weights, expert_map=None, **rest)

    return apply_own


def supply():
    from vllm.distributed.device_communicators.cpu_communicator import CpuCommunicator
    from vllm.model_executor.layers.fused_moe.experts.cpu_moe import CPUUnquantizedExperts

    CpuCommunicator.all_gatherv, CpuCommunicator.reduce_scatterv = all_gatherv, reduce_scatterv
    CPUUnquantizedExperts.apply = heeding_expert_map(CPUUnquantizedExperts.apply)
