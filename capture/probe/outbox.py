"""Brings tensors to the host together, since each transfer makes the host wait for the device."""

from collections.abc import Callable

import torch

#: Above what a step of GLM-5.2 leaves here. Only layers that are kept whole at every row take a second transfer.
MOST_BYTES = 160_000_000


class Outbox:
    def __init__(self, device: torch.device) -> None:
        self.device = device
        self.parcels: list[tuple[Callable[..., None], tuple[torch.Tensor, ...]]] = []
        self.size = 0

    def send(self, deliver: Callable[..., None], *tensors: torch.Tensor) -> None:
        """`deliver` gets the host's copies. The tensors must keep their values until then."""
        self.parcels.append((deliver, tensors))
        self.size += sum(tensor.nbytes for tensor in tensors)
        if self.size > MOST_BYTES:
            self.empty()

    def empty(self) -> None:
        parcels, self.parcels, self.size = self.parcels, [], 0
        tensors = [tensor for _, own in parcels for tensor in own]
        if not tensors:
            return
        # With the widest values first, every tensor starts at a multiple of its own values' size.
        tensors.sort(key=lambda tensor: -tensor.element_size())
        joined = torch.cat([tensor.to(self.device).contiguous().view(-1).view(torch.uint8) for tensor in tensors])
        parts = zip(tensors, torch.split(joined.cpu(), [tensor.nbytes for tensor in tensors]), strict=True)
        copies = {id(tensor): part.view(tensor.dtype).view(tensor.shape) for tensor, part in parts}
        for deliver, own in parcels:
            deliver(*(copies[id(tensor)] for tensor in own))
