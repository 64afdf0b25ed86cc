"""The host's side of the pinned taps: it fills their indices before a step, and fetches their results after it."""

from functools import partial

import numpy as np
import torch

from .blocks import Block
from .buffers import Buffers, Line, Plane, ShelfKey
from .dither import Factors
from .pin import Bank, Pin, Wants
from .sketch import ARRIVAL_WIDTH, OUTPUT_WIDTH
from .step import Job, Step
from .tap import Context
from .wire import Ints


class Pinning:
    def __init__(
        self,
        blocks: list[Block],
        context: Context,
        banks: dict[str, dict[str, Bank]],
        buffers: Buffers,
        factors: Factors,
    ) -> None:
        self.context, self.buffers, self.factors = context, buffers, factors
        self.taps = [Pin(block, context, banks[block.name], buffers, at, factors) for at, block in enumerate(blocks)]
        self.sites = np.array([block.site for block in blocks])

    def begin(self, jobs: list[Job], record: list[str], copies: bool) -> None:
        """With `copies`, a job's number is that of its copy, and only a wide sketch of each output row is kept."""
        self.factors.in_copies = copies
        self.recorded = np.array([tap.block.name in record for tap in self.taps], bool)
        self.plans = {job: self.stack_plans(job) for job in jobs}

    def stack_plans(self, job: Job) -> Ints:
        """Input rows, output rows and what to keep, by block and position. The last is for rows past the case."""
        plans = np.zeros((3, len(self.taps), job.prompt_length + job.steps), np.int64)
        plans[:2] = -1
        for at, tap in enumerate(self.taps):
            for plane, name in enumerate(("input", "output", "keep")):
                values = job.plans[tap.block.name][name]
                plans[plane, at, : len(values)] = values
        plans[2] *= self.recorded[:, None] & (self.context.ranks.rank == 0)
        return plans

    def fill(self, step: Step) -> None:
        planned = [self.plans[job].take(step.positions[rows], 2, mode="clip") for job, rows in step.each_job()]
        inputs, outputs, keep = np.concatenate(planned, 2)
        arrival_slots, output_slots = number(np.stack([keep > 1, keep > 0]))
        choices = {site: number((keep > 0) & (self.sites == site)[:, None]) for site in ("attn", "moe")}
        self.planes = np.stack([inputs, outputs, arrival_slots, output_slots, choices["attn"] + choices["moe"]])
        slots = {"values": output_slots, **choices}
        self.used = {kind: int(own.max(initial=0)) for kind, own in slots.items()}
        lines = np.zeros((len(Line), step.rows), np.int64)
        lines[Line.POSITION] = step.positions
        for job, rows in step.each_job() if self.factors.in_copies else ():
            positions = step.positions[rows].clip(max=self.factors.positions - 1)
            lines[Line.BY_VALUE, rows], lines[Line.BY_COLUMN, rows] = self.factors.table_rows(job.number, positions)
        self.buffers.make_room({"rows": step.rows, **self.used})
        self.buffers.upload(self.planes, lines)
        for tap, recorded, slotted in zip(self.taps, self.recorded, self.planes.max(2).T > 0, strict=True):
            # Every rank takes part in gathering the routing.
            details = recorded and not self.factors.in_copies
            tap.wants = Wants(recorded, details, set(map(Plane, np.flatnonzero(slotted))))
            tap.depth = 0

    def fetch(self, step: Step) -> None:
        if self.context.ranks.rank > 0:
            return
        shelves = {key: shelf[: self.used[key[0]] + 1] for key, shelf in self.buffers.shelves.items()}
        results = self.buffers.sketches[:, : step.rows], self.buffers.digests[:, : step.rows], *shelves.values()
        self.context.outbox.send(partial(self.keep, step, self.planes, list(shelves)), *results)

    def keep(
        self,
        step: Step,
        planes: Ints,
        keys: list[ShelfKey],
        sketches: torch.Tensor,
        digests: torch.Tensor,
        *shelves: torch.Tensor,
    ) -> None:
        fired = ~(sketches[:, 0, ARRIVAL_WIDTH] < 0).numpy()
        for at in np.flatnonzero(fired & self.recorded):
            tap = self.taps[at]
            block, arrivals, outputs = tap.block, *sketches[at].tensor_split([ARRIVAL_WIDTH], 1)
            if self.factors.in_copies:
                step.put(block.name, "copies", outputs)
                continue
            step.put(block.name, "arrivalSketch", arrivals)
            step.put(block.name, "outputSketch", outputs[:, :OUTPUT_WIDTH])
            if block.router or block.selection:
                step.put(block.name, "choiceDigest", digests[at])
            for role, (plane, key) in tap.shelved.items():
                if len(rows := np.flatnonzero(planes[plane, at])):
                    first = planes[plane, at, rows[0]]
                    step.put(block.name, role, shelves[keys.index(key)][first : first + len(rows)], rows)


def number(wanted: Ints) -> Ints:
    """Counts the wanted entries from 1, in order, and leaves 0 at the others."""
    slots: Ints = wanted.cumsum().reshape(wanted.shape) * wanted
    return slots
