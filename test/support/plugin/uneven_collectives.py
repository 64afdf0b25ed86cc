"""The two collectives of expert parallelism that vLLM lacks on a CPU, in plain gloo. The dispatch is vLLM's own."""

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


def supply():
    from vllm.distributed.device_communicators.cpu_communicator import CpuCommunicator

    CpuCommunicator.all_gatherv, CpuCommunicator.reduce_scatterv = all_gatherv, reduce_scatterv
