"""The pinned pass: a block gets rows from its input bank, and the model goes on with rows from its output bank."""

from typing import Any

import numpy as np
import torch

from .blocks import Block
from .sketch import ARRIVAL_WIDTH, OUTPUT_WIDTH, digest, sketch
from .step import Step
from .tap import Context, RowTap
from .wire import Ints, Packed, ProbeError, unpack


class Bank:
    def __init__(self, packed: Packed) -> None:
        self.rows = unpack(packed)
        #: The size of a typical row. Sketches are stored in this unit, which keeps them within float16.
        self.scale = float(self.rows.double().square().mean(1).sqrt().nanmedian().nan_to_num(1)) or 1.0

    def draw(self, fill: Ints, present: torch.Tensor, jitter: float) -> torch.Tensor:
        """The rows that `fill` names, and the present row where it holds -1."""
        if self.rows.shape[1] != present.shape[1]:
            raise ProbeError(f"its rows are {present.shape[1]} wide and the golden's {self.rows.shape[1]}")
        rows = self.rows
        if jitter:
            noise = torch.rand(rows.shape, generator=torch.Generator().manual_seed(0)) * 2 - 1
            rows = rows.float() * (1 + jitter * noise)
        drawn = rows[fill].to(present.device, present.dtype)
        return (
            drawn if fill.min() >= 0 else torch.where(torch.tensor(fill < 0).to(drawn.device)[:, None], present, drawn)
        )


class Pin(RowTap):
    def __init__(self, block: Block, context: Context, banks: dict[str, Bank], jitter: float, record: bool) -> None:
        super().__init__(block, context)
        self.banks, self.jitter = banks, jitter
        self.record = record and context.ranks.rank == 0

    def on_input(self, step: Step, local: torch.Tensor) -> torch.Tensor:
        name, bank = self.block.name, self.banks["input"]
        arrival = self.input.whole(local, step)
        self.rows = self.inputs(step, arrival)
        self.keep = step.planned(name, "keep")
        if self.record:
            step.put(name, "arrivalSketch", sketch(arrival, ARRIVAL_WIDTH, bank.scale))
            self.put_whole(step, self.keep > 1, {"arrival": arrival})
        return self.input.share(self.rows, local)

    def inputs(self, step: Step, arrival: torch.Tensor) -> torch.Tensor:
        return self.banks["input"].draw(step.planned(self.block.name, "input"), arrival, self.jitter)

    def on_output(self, step: Step, local: torch.Tensor, result: Any) -> torch.Tensor:
        name, bank, unit = self.block.name, self.banks["output"], self.block.unit
        output = self.whole_output(step, local)
        self.keep_output(step, output, result)
        pinned = self.banks.get("addends", bank).draw(step.planned(name, "output"), output, self.jitter)
        return self.output.share(pinned if unit == 1 else pinned / unit, local)

    def keep_output(self, step: Step, output: torch.Tensor, result: Any) -> None:
        # Every rank takes part in gathering the routing.
        name, choices = self.block.name, self.choices(step, result)
        if self.record:
            step.put(name, "outputSketch", sketch(output, OUTPUT_WIDTH, self.banks["output"].scale))
            self.put_whole(step, self.keep > 0, {"output": output, **choices})
            for role in choices.keys() & {"expertIds", "selection"}:
                step.put(name, "choiceDigest", digest(choices[role]))

    def choices(self, step: Step, result: Any) -> dict[str, torch.Tensor]:
        if router := self.block.router:
            routed = self.whole_routing(step)
            ids, weights = router.complete(self.rows, routed)
            margin = {"routingMargin": router.margin(routed.logits, ids)} if self.keep.any() else {}
            return {"expertIds": ids, "expertWeights": weights, **margin}
        if self.block.selection:
            picks = self.block.selection(result)[: step.rows].int()
            # A row with nothing to leave out may take a dense kernel, which writes no selection.
            trivial = torch.tensor(step.positions < picks.shape[1]).to(picks.device)
            return {"selection": picks.masked_fill(trivial[:, None], -1)}
        return {}

    def put_whole(self, step: Step, wanted: Any, tensors: dict[str, torch.Tensor]) -> None:
        rows = np.flatnonzero(wanted)
        for role, values in tensors.items() if len(rows) else ():
            step.put(self.block.name, role, values[rows], rows)

    def finish(self) -> dict[str, Any]:
        if not self.record or self.context.ranks.size == 1:
            return {}
        return {"rankSpread": {"arrival": self.input.spread, "output": self.output.spread}}
