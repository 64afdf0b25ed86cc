"""Short stand-ins for the rows that are not kept whole. They are part of the stored format."""

from functools import cache
from typing import Any

import numpy as np
import torch

OUTPUT_WIDTH, ARRIVAL_WIDTH, COPY_WIDTH = 8, 4, 32


def sketch(rows: torch.Tensor, width: int, length: torch.Tensor | float) -> torch.Tensor:
    """Each row's length, then its projections on fixed random signs, in units of `length`."""
    values = rows.to(torch.float32, copy=True).div_(length)
    projected = values @ signs(rows.shape[1], rows.device)[:, : width - 1]
    return torch.cat([values.norm(dim=1, keepdim=True), projected], 1).clamp(-65504, 65504).half()


def random_bits(first: int, count: int) -> np.ndarray[Any, np.dtype[np.uint64]]:
    """From SplitMix64, since no library promises the same random numbers in every release. The top 32 are good."""
    mixed = np.arange(first + 1, first + count + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed


@cache
def signs(width: int, device: torch.device) -> torch.Tensor:
    bits = (random_bits(0, width)[:, None] >> np.arange(32, 31 + COPY_WIDTH, dtype=np.uint64)) & np.uint64(1)
    return torch.from_numpy(bits.astype(np.float32) * 2 - 1).to(device)


def digest(picks: torch.Tensor) -> torch.Tensor:
    """16 bits that tell whether two rows picked the same set of experts or tokens."""
    mixed = (picks.long() + 1) * 40503 % 65521
    return ((mixed * mixed * mixed % 65521).sum(1) % 65521 - 32768).short()
