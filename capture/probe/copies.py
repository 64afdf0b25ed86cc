"""Copies of one pinned case, each dithered anew, so that their rounding errors differ and a fault repeats."""

from functools import cache

import numpy as np
import torch

from .blocks import Block
from .pin import Bank, Pin
from .sketch import COPY_WIDTH, random_bits, sketch
from .step import Step
from .tap import Context

#: Two even spreads of this reach make a standard deviation of 12%, which is more than a step of fp8.
REACH = 0.147


@cache
def dither(copy: int, rows: int, width: int) -> torch.Tensor:
    """A factor for each value of a copy, part of it by column. It is part of the stored format."""
    bits = random_bits((copy + 1) << 40, (rows + 1) * width) >> np.uint64(48)
    spread = torch.from_numpy(bits.astype(np.float32)).view(rows + 1, width) / 32768 - 1
    return 1 + REACH * (spread[1:] + spread[0])


class Copy(Pin):
    """A job's id is the number of its copy. Only a wide sketch of each output row is kept."""

    def __init__(self, block: Block, context: Context, banks: dict[str, Bank], wanted: bool) -> None:
        super().__init__(block, context, banks, jitter=0, record=False)
        self.wanted = wanted and context.ranks.rank == 0

    def inputs(self, step: Step, arrival: torch.Tensor) -> torch.Tensor:
        def factors() -> torch.Tensor:
            own = [
                dither(job.number, job.prompt_length + job.steps, arrival.shape[1])[step.positions[rows]]
                for job, rows in step.each_job()
            ]
            return torch.cat(own)

        # Rounded as the bank is, so that both sides start from the same values.
        rows = self.banks["input"].rows[step.planned(self.block.name, "input")]
        dithered: torch.Tensor = rows.float() * step.shared(("dither", arrival.shape[1]), factors)
        return dithered.to(rows.dtype).to(arrival.device, arrival.dtype)

    def keep_output(self, step: Step, output: torch.Tensor, _result: object) -> None:
        if self.wanted:
            step.put(self.block.name, "copies", sketch(output, COPY_WIDTH, self.banks["output"].scale))
