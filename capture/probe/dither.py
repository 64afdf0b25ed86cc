"""Factors that change the pinned rows: for the copies, and for the pass that measures rounding noise."""

from dataclasses import dataclass, field

import numpy as np
import torch

from .buffers import Line
from .sketch import random_bits
from .step import Step
from .wire import Ints

#: Two even spreads of this reach make a standard deviation of 12%, which is more than a step of fp8.
REACH = 0.147


@dataclass
class Factors:
    """Each table is made once, and stays on the device."""

    #: How many copies there are, and how many positions each has.
    copies: int = 0
    positions: int = 0
    #: The most by which a pinned value is shaken, as a share of itself.
    jitter: float = 0
    #: Whether the running pass is that of the copies. A graph dithers in every pass, by row 0 where it is not.
    in_copies: bool = False
    spreads: dict[int, torch.Tensor] = field(default_factory=dict)
    shakes: dict[int, torch.Tensor] = field(default_factory=dict)

    def shaken(self, bank: torch.Tensor, rows: torch.Tensor) -> torch.Tensor:
        drawn, width = bank.index_select(0, rows), bank.shape[1]
        if not self.jitter:
            return drawn
        if len(self.shakes.get(width, ())) < len(bank):
            noise = torch.rand(bank.shape, generator=torch.Generator().manual_seed(0)) * 2 - 1
            self.shakes[width] = (1 + self.jitter * noise).to(bank.device)
        return self.shakes[width].index_select(0, rows).mul_(drawn)

    def table_rows(self, copy: int, positions: Ints) -> tuple[Ints, int]:
        """Where a copy's spreads by value and by column are. Row 0 changes nothing."""
        first = 1 + copy * (self.positions + 1)
        return first + 1 + positions, first

    def dithered(self, rows: torch.Tensor, lines: torch.Tensor, step: Step | None) -> torch.Tensor:
        """Rounded as the bank is, so that both sides start from the same values."""
        count, width = rows.shape
        if not self.copies or (step and not self.in_copies):
            return rows
        if width not in self.spreads:
            self.spreads[width] = self.make_spreads(width).to(rows.device)

        def factors() -> torch.Tensor:
            by_value, by_column = (self.spreads[width].index_select(0, lines[at, :count]) for at in DITHER_LINES)
            return by_value.float().add_(by_column).div_(32768).mul_(REACH).add_(1)

        return (rows * (step.shared(("dither", width), factors) if step else factors())).to(rows.dtype)

    def make_spreads(self, width: int) -> torch.Tensor:
        """They are part of the stored format."""
        bits = (random_bits((copy + 1) << 40, (self.positions + 1) * width) for copy in range(self.copies))
        centred = [((own >> np.uint64(48)).astype(np.int32) - 32768).astype(np.int16) for own in bits]
        return torch.from_numpy(np.concatenate([np.zeros(width, np.int16), *centred])).view(-1, width)


DITHER_LINES = Line.BY_VALUE, Line.BY_COLUMN
