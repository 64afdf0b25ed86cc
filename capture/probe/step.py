"""Which case and position each row of a forward pass belongs to."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from .router import Router
from .wire import Ints, Packed, pack, unpack_ints

#: In the id of a request that only fills the prefix cache.
WARMING = "-warming"

#: Positions and their rows, as they came.
Pieces = list[tuple[Ints, torch.Tensor]]


class Job:
    """One case on its way through the engine, and all that is kept of it."""

    def __init__(self, spec: dict[str, Any]) -> None:
        self.number = int(spec["id"])
        self.prompt_length: int = len(spec["prompt"])
        self.steps: int = spec["steps"]
        self.forced: list[int] | None = spec.get("forced")
        #: Per block, arrays over positions: `keep` marks rows to store whole; `input` and `output` index its banks.
        self.plans = {
            block: {name: unpack_ints(data) for name, data in plan.items()} for block, plan in spec["plans"].items()
        }
        self.recycled_pages = 0
        self.tops: dict[int, tuple[torch.Tensor, ...]] = {}
        self.kept: dict[str, dict[str, Pieces]] = {}

    def put(self, block: str, role: str, positions: Ints, rows: torch.Tensor) -> None:
        self.kept.setdefault(block, {}).setdefault(role, []).append((positions, rows))

    def take(self, block: str, router: Router | None) -> dict[str, Packed]:
        """Each role's rows in order of position. Of a row that was computed twice, the later one counts.

        Drafts can reach past the case's last row, and those rows are dropped.
        """
        packed, roles = {}, self.kept.pop(block)
        # Margins take many small operations, so they wait for the host and the end of the pass.
        if router and (logits := roles.pop("routerLogits", None)):
            ids = roles.get("expertIds") or roles["bankExpertIds"]
            margins = router.margin(*(torch.cat([values for _, values in own]) for own in (logits, ids)))
            roles["routingMargin"] = [(np.concatenate([positions for positions, _ in logits]), margins)]
        for role, pieces in roles.items():
            positions = np.concatenate([piece[0] for piece in pieces])
            unique, from_end = np.unique(positions[::-1], return_index=True)
            count = np.searchsorted(unique, self.prompt_length + self.steps - 1)
            unique, from_end = unique[:count], from_end[:count]
            rows = torch.cat([piece[1] for piece in pieces])[torch.from_numpy(len(positions) - 1 - from_end)]
            packed[role] = {"positions": unique.astype("<i4").tobytes(), "tensor": pack(rows)}
        return packed


@dataclass
class Step:
    """One forward pass. Job `i` owns the rows from `starts[i]` up to `starts[i + 1]`."""

    jobs: list[Job]
    starts: list[int]
    positions: Ints
    #: How many rows blocks see, padding included.
    padded: int
    #: How many of each job's rows, at their end, are drafts to verify.
    drafts: list[int]
    #: What the blocks of this step have worked out already and can share.
    memo: dict[Any, Any] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.starts[-1]

    def planned(self, block: str, name: str) -> Ints:
        """Looks each row's position up in its job's plan."""
        own = [job.plans[block][name].take(self.positions[rows], mode="clip") for job, rows in self.each_job()]
        return np.concatenate(own)

    def each_job(self) -> list[tuple[Job, slice]]:
        return [(job, slice(*self.starts[index : index + 2])) for index, job in enumerate(self.jobs)]

    def put(self, block: str, role: str, values: torch.Tensor, rows: Ints | None = None) -> None:
        """Keeps the host's `values`, which hold the step's `rows` in ascending order, or all of them."""
        cuts = self.starts if rows is None else np.searchsorted(rows, self.starts).tolist()
        positions = self.positions if rows is None else self.positions[rows]
        for job, start, stop in zip(self.jobs, cuts, cuts[1:], strict=False):
            if stop > start:
                job.put(block, role, positions[start:stop], values[start:stop])

    def shared(self, key: Any, make: Callable[[], Any]) -> Any:
        if key not in self.memo:
            self.memo[key] = make()
        return self.memo[key]
