"""The recording pass: real rows for the banks, taken without changing anything."""

from typing import Any

import numpy as np
import torch

from .blocks import Block
from .router import Routed
from .step import Step
from .tap import Context, RowTap
from .wire import Ints

#: Decode steps bring a row or two each. Working through them in batches keeps recording cheap.
BATCH_ROWS = 128
#: The harness picks among this many rows per expert, so that it can avoid near-ties.
OFFERS = 3


class Harvest(RowTap):
    """Keeps the planned rows and, in an MoE block, the first rows that reach each expert."""

    def __init__(self, block: Block, context: Context, reached: dict[str, Ints]) -> None:
        super().__init__(block, context)
        self.reached = reached.setdefault(block.name, np.zeros(block.router.experts if block.router else 0, np.int64))
        self.pending: list[tuple[Step, list[torch.Tensor | None]]] = []
        self.pending_rows = 0

    def planned(self, step: Step) -> Ints:
        rows: Ints = step.shared("keep", lambda: np.flatnonzero(step.planned("every block", "keep")))
        return rows

    def on_input(self, step: Step, local: torch.Tensor) -> None:
        planned = self.planned(step)
        if self.block.router:
            self.rows = self.input.any_copy(local, step).clone()
        elif len(planned):
            step.put(self.block.name, "bankInput", self.input.any_copy(local, step)[planned], planned)

    def on_output(self, step: Step, local: torch.Tensor, result: Any) -> None:
        planned = self.planned(step)
        if len(planned):
            step.put(self.block.name, "bankOutput", self.whole_output(step, local)[planned], planned)
        if self.block.router:
            routed = self.whole_routing(step)
            parts = (routed.logits, routed.ids, routed.weights)
            self.pending.append((step, [self.rows, *(None if part is None else part.clone() for part in parts)]))
            self.pending_rows += step.rows
            if self.pending_rows >= BATCH_ROWS:
                self.finish()

    def finish(self) -> dict[str, Any]:
        router, pending = self.block.router, self.pending
        self.pending, self.pending_rows = [], 0
        if not router or not pending:
            return {}
        columns: list[Any] = list(zip(*(parts for _, parts in pending), strict=True))
        joined: list[Any] = [None if column[0] is None else torch.cat(column) for column in columns]
        rows, routed = joined[0], Routed(*joined[1:])
        ids, _ = router.complete(rows, routed)
        starts = np.cumsum([0, *(step.rows for step, _ in pending)])
        planned = [self.planned(step) + start for (step, _), start in zip(pending, starts, strict=False)]
        picked = np.union1d(np.concatenate(planned), self.offers(ids.cpu().numpy()))
        if len(picked) == 0:
            return {}
        kept = {"bankInput": rows[picked], "bankExpertIds": ids[picked]}
        kept["routingMargin"] = router.margin(routed.logits[picked], ids[picked])
        cuts = np.searchsorted(picked, starts)
        for (step, _), start, first, stop in zip(pending, starts, cuts, cuts[1:], strict=False):
            for role, values in kept.items() if stop > first else ():
                step.put(self.block.name, role, values[first:stop], picked[first:stop] - start)
        return {}

    def offers(self, ids: Ints) -> Ints:
        ids = ids.clip(0, len(self.reached) - 1)
        offered = []
        for row in np.flatnonzero((self.reached[ids] < OFFERS).any(1)):
            if (self.reached[ids[row]] < OFFERS).any():
                self.reached[ids[row]] += 1
                offered.append(row)
        return np.array(offered, np.int64)
