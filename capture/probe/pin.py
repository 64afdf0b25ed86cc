"""A pinned block gets rows from its input bank, and the model goes on with rows from its output bank."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch

from .blocks import Block
from .buffers import Buffers, Line, Plane, ShelfKey
from .dither import Factors
from .ranks import Size
from .sketch import ARRIVAL_WIDTH, digest, sketch
from .tap import Context, RowTap
from .wire import ProbeError


@dataclass
class Bank:
    rows: torch.Tensor
    #: The length of a typical real row. Sketches are stored in this unit, which keeps them within float16.
    scale: torch.Tensor

    @staticmethod
    def blank(shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> "Bank":
        return Bank(torch.zeros(shape, dtype=dtype, device=device), torch.ones((), device=device))

    def fill(self, rows: torch.Tensor, real: torch.Tensor) -> None:
        """In place, since a graph may already hold the addresses."""
        self.rows.copy_(rows)
        typical = float(real.double().square().mean(1).sqrt().nanmedian().nan_to_num(1)) or 1.0
        self.scale.fill_(typical * real.shape[1] ** 0.5)


@dataclass
class Wants:
    """What the host will read of a block. A graph does all of it, and a step that runs as Python skips the rest."""

    output: bool = True
    #: What arrives at the block, and what it chose.
    details: bool = True
    #: The planes of slots that hold any row.
    slots: set[Plane] = field(default_factory=lambda: set(Plane))


class Pin(RowTap):
    """Only device operations on static buffers: nothing here may read a value on the host."""

    def __init__(
        self, block: Block, context: Context, banks: dict[str, Bank], buffers: Buffers, at: int, factors: Factors
    ) -> None:
        super().__init__(block, context)
        self.banks, self.buffers, self.at, self.factors = banks, buffers, at, factors
        self.wants = Wants()
        #: By role, the plane that numbers its slots and the shelf that it was last put on.
        self.shelved: dict[str, tuple[Plane, ShelfKey]] = {}
        #: An MoE block's input, only until the block returns.
        self.rows: torch.Tensor | None = None

    def install(self, stack: ExitStack) -> None:
        super().install(stack)
        if self.block.sibling is not None:
            stack.enter_context(self.block.sibling.register_forward_pre_hook(Sibling(self).before, with_kwargs=True))

    def on_input(self, size: Size, local: torch.Tensor) -> torch.Tensor:
        arrival = self.input.whole(local, size, self.real_rows(size))
        if self.wants.details:
            sketches = self.buffers.sketches[self.at, : size.rows, :ARRIVAL_WIDTH]
            sketches.copy_(sketch(arrival, ARRIVAL_WIDTH, self.banks["input"].scale))
            self.shelve("arrival", Plane.ARRIVAL_SLOT, arrival)
        pinned = self.draw(Plane.INPUT, arrival)
        # Some kernels work in place.
        self.rows = pinned.clone() if self.block.router and self.wants.details else None
        return self.input.share(pinned, local)

    def on_output(self, size: Size, local: torch.Tensor) -> torch.Tensor:
        output, unit = self.whole_output(size, local, self.real_rows(size)), self.block.unit
        if self.wants.output:
            sketches = self.buffers.sketches[self.at, : size.rows, ARRIVAL_WIDTH:]
            sketches.copy_(sketch(output, self.buffers.width, self.banks["output"].scale))
            self.shelve("output", Plane.OUTPUT_SLOT, output)
        for role, values in self.choices(size).items() if self.wants.details else ():
            self.shelve(role, Plane.CHOICE_SLOT, values)
            if role in ("expertIds", "selection"):
                self.buffers.digests[self.at, : size.rows] = digest(values)
        self.rows = None
        pinned = self.draw(Plane.OUTPUT, output)
        return self.output.share(pinned if unit == 1 else pinned / unit, local)

    def real_rows(self, size: Size) -> torch.Tensor | None:
        return None if self.context.step else self.buffers.lines[Line.POSITION, : size.rows] >= 0

    def draw(self, plane: Plane, present: torch.Tensor) -> torch.Tensor:
        """The bank's rows that the plane names, and the present row where it holds -1."""
        bank = self.banks["input" if plane == Plane.INPUT else "output"].rows
        if bank.shape[1] != present.shape[1]:
            raise ProbeError(f"its rows are {present.shape[1]} wide and the golden's {bank.shape[1]}")
        index = self.buffers.planes[plane, self.at, : len(present)]
        rows = index.clamp(min=0)
        drawn = self.factors.shaken(bank, rows)
        if plane == Plane.INPUT:
            drawn = self.factors.dithered(drawn, self.buffers.lines, self.context.step)
        return torch.where((index < 0)[:, None], present, drawn.to(present.dtype))

    def choices(self, size: Size) -> dict[str, torch.Tensor]:
        if (router := self.block.router) and self.rows is not None:
            routed = self.whole_routing(size)
            ids, weights = router.complete(self.rows, routed)
            return {"expertIds": ids, "expertWeights": weights, "routerLogits": routed.logits}
        if self.block.selection:
            picks = self.block.selection(self.result)[: size.rows].to(self.buffers.device, torch.int32)
            # A row with nothing to leave out may take a dense kernel, which writes no selection.
            trivial = self.buffers.lines[Line.POSITION, : size.rows] < picks.shape[1]
            return {"selection": picks.masked_fill(trivial[:, None], -1)}
        return {}

    def shelve(self, role: str, plane: Plane, values: torch.Tensor) -> None:
        if plane in self.wants.slots:
            shelf = (self.block.site, role) if plane == Plane.CHOICE_SLOT else ("values", "rows")
            slots = self.buffers.planes[plane, self.at, : len(values)]
            self.shelved[role] = plane, self.buffers.shelve(*shelf, slots, values)

    def finish(self) -> dict[str, Any]:
        if self.context.ranks.size == 1:
            return super().finish()
        arrival, output = torch.stack([self.input.spread, self.output.spread]).tolist()
        self.input.spread.zero_()
        self.output.spread.zero_()
        return super().finish() | {"rankSpread": {"arrival": arrival, "output": output}}


class Aside(RowTap):
    """Changes rows that pass outside a pinned block, by that block's indices."""

    def __init__(self, pin: Pin) -> None:
        super().__init__(pin.block, pin.context)
        self.pin = pin

    def cross(self, rows: torch.Tensor, leaving: bool) -> torch.Tensor:
        self.depth = 0
        return super().cross(rows, leaving)


class Sibling(Aside):
    """Gives a router beside its experts the rows that they are pinned to, so that equal rows take equal routes."""

    def on_input(self, size: Size, local: torch.Tensor) -> torch.Tensor:
        return self.input.share(self.pin.draw(Plane.INPUT, self.input.any_copy(local, size)), local)
