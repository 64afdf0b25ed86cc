"""Whole rows from what each tensor-parallel rank sees of them: a copy, a slice or a partial sum."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import torch

from .step import Step
from .wire import ProbeError

Layout = Literal["copy", "slice", "partial"]

#: Copies differ by rounding at most. Partial sums come from different heads or experts, and differ far more.
COPY_SPREAD = 0.05


@dataclass
class Ranks:
    size: int = 1
    rank: int = 0
    #: Joins every rank's tensor along the first axis.
    gather: Callable[[torch.Tensor], torch.Tensor] = lambda tensor: tensor
    #: Whether blocks may see slices even in a step of one row, where the shape cannot tell.
    sequence_parallel: bool = False
    #: The widths of the tensors that were all-reduced since a block was entered.
    reduced: tuple[int, ...] = ()


class Edge:
    """A block's input or output. Its layout is read off each step, because kernels switch by row count."""

    def __init__(self, ranks: Ranks, can_be_partial: bool = False) -> None:
        self.ranks, self.can_be_partial = ranks, can_be_partial
        self.layout: Layout = "copy"
        self.spread = 0.0

    def is_slice(self, local: torch.Tensor, step: Step) -> bool:
        rows, size = len(local), self.ranks.size
        if step.padded == rows == 1:
            return self.ranks.sequence_parallel and self.layout == "slice"
        if rows in (step.rows, step.padded) and rows * size != step.padded:
            return False
        if rows == -(-step.padded // size):
            return size > 1
        # Sequence parallelism pads the batch to a multiple of the ranks.
        if rows == -(-step.padded // size) * size:
            return False
        raise ProbeError(f"it saw {rows} rows in a step of {step.rows}, which is neither all nor one rank's share")

    def any_copy(self, local: torch.Tensor, step: Step) -> torch.Tensor:
        """The step's real rows, taking this rank's word for them where it has them all."""
        self.layout = "slice" if self.is_slice(local, step) else "copy"
        return (self.ranks.gather(local.contiguous()) if self.layout == "slice" else local)[: step.rows]

    def whole(self, local: torch.Tensor, step: Step) -> torch.Tensor:
        """The step's real rows, with every rank heard: partial sums are added, and copies are averaged."""
        size = self.ranks.size
        if size == 1 or self.is_slice(local, step):
            return self.any_copy(local, step)
        copies = self.ranks.gather(local[: step.rows].contiguous()).view(size, step.rows, -1)
        first = copies[0].float()
        apart, spread = torch.zeros_like(first), first.new_zeros(step.rows)
        for copy in copies[1:]:
            difference = copy.float() - first
            apart += difference
            spread = torch.maximum(spread, difference.norm(dim=1) / first.norm(dim=1))
        if not self.can_be_partial or local.shape[-1] in self.ranks.reduced:
            self.layout = "copy"
        elif not (typical := spread.nanmedian()).isnan():
            self.layout = "partial" if typical > COPY_SPREAD else "copy"
        if self.layout == "partial":
            return (first * size + apart).to(local.dtype)
        self.spread = max(self.spread, float(spread.nan_to_num(0, 1).max()))
        return (first + apart / size).to(local.dtype)

    def share(self, whole: torch.Tensor, local: torch.Tensor) -> torch.Tensor:
        """A fresh tensor like `local` that holds this rank's share of `whole`. Padding rows stay as they were."""
        if self.layout == "slice":
            whole = whole[self.ranks.rank * len(local) :][: len(local)]
        fresh = local.clone()
        fresh[: len(whole)] = whole / self.ranks.size if self.layout == "partial" else whole
        return fresh
