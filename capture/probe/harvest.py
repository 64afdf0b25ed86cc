"""The recording pass: real rows for the banks, taken without changing anything."""

from functools import partial

import numpy as np
import torch

from .blocks import Block
from .ranks import Size
from .step import Step
from .tap import Context, RowTap
from .wire import Ints

#: The harness picks among this many rows per expert, so that it can avoid near-ties.
OFFERS = 3
#: A step offers at most this many times the fewest rows that could reach every expert, and no fewer than 64.
COVERS = 4


class Harvest(RowTap):
    """Keeps the planned rows and, in an MoE block, the first rows that reach each expert. It runs only eagerly."""

    def __init__(self, block: Block, context: Context, reached: dict[str, Ints]) -> None:
        super().__init__(block, context)
        self.reached = reached.setdefault(block.name, np.zeros(block.router.experts if block.router else 0, np.int64))
        #: An MoE block's input, only until the block returns.
        self.rows: torch.Tensor | None = None

    def on_input(self, size: Size, local: torch.Tensor) -> None:
        rows = self.input.any_copy(local, size)
        if self.block.router:
            self.rows = rows.clone()
        else:
            self.keep_planned("bankInput", rows)

    def on_output(self, size: Size, local: torch.Tensor) -> None:
        step, planned, on_device = self.planned()
        if len(planned):
            self.keep_planned("bankOutput", self.whole_output(size, local))
        router, rows, self.rows = self.block.router, self.rows, None
        if not router or rows is None:
            return
        routed = self.whole_routing(size)
        if self.context.ranks.rank > 0 or (len(planned) == 0 and self.reached.min() >= OFFERS):
            return
        ids, logits = router.complete(rows, routed)[0], routed.logits
        most = len(planned) + max(64, COVERS * router.experts // router.top_k)
        picked = torch.arange(size.rows, device=rows.device)
        if size.rows > most:
            picked = self.newness(ids).index_fill_(0, on_device, 0).argsort(stable=True)[:most].sort().values
            rows, ids, logits = rows[picked], ids[picked], logits[picked]
        self.context.outbox.send(partial(self.keep_offers, step, planned), picked, rows, ids, logits)

    def planned(self) -> tuple[Step, Ints, torch.Tensor]:
        step = self.context.step
        assert step
        rows = step.shared("keep", lambda: np.flatnonzero(step.planned("every block", "keep")))
        return step, rows, step.shared("keep there", lambda: torch.from_numpy(rows).to(self.context.outbox.device))

    def keep_planned(self, role: str, values: torch.Tensor) -> None:
        step, rows, on_device = self.planned()
        if len(rows) and self.context.ranks.rank == 0:
            self.context.outbox.send(partial(step.put, self.block.name, role, rows=rows), values[on_device])

    def newness(self, ids: torch.Tensor) -> torch.Tensor:
        """1 for a row that is the first to reach one of its experts, 2 for the second, and so on."""
        ids, reached = ids.long().clamp(0, len(self.reached) - 1), torch.tensor(self.reached, device=ids.device)
        hits = reached.new_zeros(len(ids), len(reached)).scatter_(1, ids, 1)
        return (hits.cumsum(0) + reached).gather(1, ids).amin(1)

    def keep_offers(
        self,
        step: Step,
        planned: Ints,
        picked: torch.Tensor,
        rows: torch.Tensor,
        ids: torch.Tensor,
        logits: torch.Tensor,
    ) -> None:
        among = picked.numpy()
        kept = np.union1d(np.flatnonzero(np.isin(among, planned)), self.offers(ids.numpy()))
        for role, values in {"bankInput": rows, "bankExpertIds": ids, "routerLogits": logits}.items():
            if len(kept):
                step.put(self.block.name, role, values[kept], among[kept])

    def offers(self, ids: Ints) -> Ints:
        ids = ids.clip(0, len(self.reached) - 1)
        offered = []
        for row in np.flatnonzero((self.reached[ids] < OFFERS).any(1)):
            if (self.reached[ids[row]] < OFFERS).any():
                self.reached[ids[row]] += 1
                offered.append(row)
        return np.array(offered, np.int64)
