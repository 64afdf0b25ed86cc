"""Whole rows from what each tensor-parallel rank sees of them: a copy, a slice or a partial sum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import torch

from .wire import ProbeError

#: Copies differ by rounding at most. Partial sums come from different heads or experts, and differ far more.
COPY_SPREAD = 0.05
#: Rows per exchange between ranks, which bounds the device memory that it takes.
EXCHANGE_ROWS = 128


class Size(NamedTuple):
    rows: int
    #: How many rows blocks see, padding included.
    padded: int


@dataclass
class Ranks:
    size: int = 1
    rank: int = 0
    #: Joins every rank's tensor along the first axis.
    gather: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor
    #: Whether blocks may see slices even in a step of one row, where the shape cannot tell.
    sequence_parallel: bool = False
    #: `gather`, for tensors on the host.
    gather_on_host: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor
    #: The widths of the tensors that were all-reduced since a block was entered.
    reduced: tuple[int, ...] = ()


class Edge:
    """A block's input or output. Its layout is read off each step, because kernels switch by row count.

    What depends on the rows' values is decided on the device, so the host never waits and a graph can replay it.
    """

    def __init__(self, ranks: Ranks, device: torch.device, can_be_partial: bool = False) -> None:
        self.ranks, self.can_be_partial = ranks, can_be_partial
        self.sliced = False
        #: How many ranks' tensors add up to the whole: all of them, or one.
        self.shares = torch.ones((), device=device)
        #: The largest relative difference between ranks that should hold the same row.
        self.spread = torch.zeros((), device=device)

    def is_slice(self, local: torch.Tensor, size: Size) -> bool:
        rows, ranks = len(local), self.ranks.size
        if size.padded == rows == 1:
            return self.ranks.sequence_parallel and self.sliced
        if rows in size and rows * ranks != size.padded:
            return False
        if rows == -(-size.padded // ranks):
            return ranks > 1
        # Sequence parallelism pads the batch to a multiple of the ranks.
        if rows == -(-size.padded // ranks) * ranks:
            return False
        raise ProbeError(f"it saw {rows} rows in a step of {size.rows}, which is neither all nor one rank's share")

    def any_copy(self, local: torch.Tensor, size: Size) -> torch.Tensor:
        """The step's rows, taking this rank's word for them where it has them all."""
        self.sliced = self.is_slice(local, size)
        return (self.ranks.gather(local.contiguous()) if self.sliced else local)[: size.rows]

    def whole(self, local: torch.Tensor, size: Size, real: torch.Tensor | None = None) -> torch.Tensor:
        """The step's rows, with every rank heard: partial sums are added, and copies are averaged.

        `real` marks the rows that are no padding.
        """
        ranks = self.ranks.size
        if ranks == 1 or self.is_slice(local, size):
            return self.any_copy(local, size)
        self.sliced = False
        parts = zip(*map(self.exchange, torch.split(local[: size.rows], EXCHANGE_ROWS)), strict=True)
        means, spread = map(torch.cat, parts)
        spread = spread if real is None else spread.where(real, torch.nan)
        if not self.can_be_partial or local.shape[-1] in self.ranks.reduced:
            self.shares.fill_(1)
        else:
            typical = spread.nanmedian(0).values
            self.shares.copy_(self.shares.where(typical.isnan(), torch.where(typical > COPY_SPREAD, ranks, 1)))
        self.spread.copy_(self.spread.maximum(spread.nan_to_num(0, 1).max() * (self.shares == 1)))
        return means.mul_(self.shares).to(local.dtype)

    def exchange(self, rows: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The mean of these rows over the ranks, and how far any rank is from the first."""
        copies = self.ranks.gather(rows.contiguous()).view(self.ranks.size, *rows.shape).float()
        apart = copies[1:] - copies[0]
        return copies[0] + apart.sum(0) / self.ranks.size, apart.norm(dim=2).amax(0) / copies[0].norm(dim=1)

    def share(self, whole: torch.Tensor, local: torch.Tensor) -> torch.Tensor:
        """A tensor like `local` that holds this rank's share of `whole`. Padding rows stay as they were."""
        if self.sliced:
            whole = whole[self.ranks.rank * len(local) :][: len(local)]
        elif self.ranks.size > 1 and self.can_be_partial:
            whole = whole / self.shares
        own = whole.to(local.dtype)
        return own if len(own) == len(local) else torch.cat([own, local[len(own) :]])
