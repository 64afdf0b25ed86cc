"""The probe's side of one worker: it runs a pass over that worker's blocks, whichever engine drives them."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from .blocks import Block
from .buffers import Buffers
from .dither import Factors
from .harvest import Harvest
from .inside import Inside
from .logits import HEAD, describe_steps, read_and_force
from .outbox import Outbox
from .pin import Bank
from .pinning import Pinning
from .ranks import Ranks
from .sketch import COPY_WIDTH, OUTPUT_WIDTH
from .step import WARMING, Job, Step
from .stream import Sample, supplies
from .structure import Part
from .tap import Context, Tap
from .trail import Trail
from .watch import watch_layers
from .wire import Ints, Packed, dtype_named, unpack


class Recorder:
    def __init__(self, blocks: list[Block], ranks: Ranks, stage: int = 0, device: torch.device | None = None) -> None:
        weights = (weight for block in blocks for weight in block.module.parameters() if not weight.is_meta)
        self.device = device or next(weights, torch.empty(0)).device
        self.blocks, self.context = blocks, Context(ranks, Trail(stage), Outbox(self.device))
        self.banks: dict[str, dict[str, Bank]] = {}
        self.reached: dict[str, Ints] = {}
        self.jobs: dict[str, Job] = {}
        self.stack = ExitStack()
        #: The step whose logits are still to come. Its blocks may be done.
        self.step: Step | None = None
        self.pinning: Pinning | None = None
        #: Those of the running pass, besides the pinned ones.
        self.taps: list[Tap] = []

    def describe_parts(self, parts: list[Part]) -> dict[str, Any]:
        blocks = [{"layer": block.layer, "site": block.site, **block.facts} for block in self.blocks]
        return {"stage": self.context.trail.stage, "blocks": blocks, "modules": [part.describe() for part in parts]}

    def pin_for_good(self, layout: dict[str, Any], rows: int, graph_rows: Callable[[], int | None]) -> None:
        """For a model that is yet to be compiled or captured. Every later pass must be a pinned one."""
        for block in (block for block in self.blocks if block.name in layout["banks"]):
            self.banks[block.name] = {
                edge: Bank.blank(own["shape"], dtype_named(own["dtype"]), self.device)
                for edge, own in layout["banks"][block.name].items()
            }
        self.context.graph_rows = graph_rows
        self.pinning = self.make_pinning(COPY_WIDTH, Factors(**layout["dither"]), {"rows": rows, **layout["room"]})
        for tap in (*self.pinning.taps, *supplies(self.pinning.taps)):
            tap.install(ExitStack())

    def make_pinning(self, width: int, factors: Factors, room: dict[str, int] | None = None) -> Pinning:
        blocks = [block for block in self.blocks if block.name in self.banks]
        return Pinning(blocks, self.context, self.banks, Buffers(len(blocks), width, self.device, room), factors)

    def set_bank(self, block: str, banks: dict[str, Packed]) -> None:
        """The model goes on with the `addends` where there are any, and otherwise with the `output` rows."""
        if all(own.name != block for own in self.blocks):
            return
        given = {name: unpack(packed) for name, packed in banks.items()}
        addends = given.pop("addends", given["output"])
        drawn = given | {"output": addends}
        if not self.context.graph_rows:
            self.banks[block] = {edge: Bank.blank(rows.shape, rows.dtype, self.device) for edge, rows in drawn.items()}
        for edge, bank in self.banks[block].items():
            bank.fill(drawn[edge], given[edge])

    def begin(self, kind: str, jobs: list[dict[str, Any]], top_k: int, jitter: float, record: list[str]) -> None:
        self.jobs, self.top_k = {spec["id"]: Job(spec) for spec in jobs}, top_k
        #: Per step and request: its job, its first position and its rows.
        self.log: list[list[tuple[int, int, int]]] = []
        if not self.context.graph_rows:
            self.install_taps(kind, jitter, record)
        if self.pinning:
            self.pinning.begin(list(self.jobs.values()), record, copies=kind == "copies")

    def install_taps(self, kind: str, jitter: float, record: list[str]) -> None:
        self.pinning = None
        if kind == "pin":
            self.pinning = self.make_pinning(OUTPUT_WIDTH, Factors(jitter=jitter))
        elif kind == "copies":
            positions = max(job.prompt_length + job.steps for job in self.jobs.values())
            copies = 1 + max(job.number for job in self.jobs.values())
            self.pinning = self.make_pinning(COPY_WIDTH, Factors(copies, positions))
        pins = self.pinning.taps if self.pinning else []
        others = [block for block in self.blocks if not pins or block.name not in self.banks]
        self.taps += [
            Harvest(own, self.context, self.reached) if kind == "record" else Tap(own, self.context) for own in others
        ]
        sampled = {block for job in self.jobs.values() for block, plan in job.plans.items() if "stream" in plan}
        self.taps += [*(Sample(block, self.context) for block in self.blocks if block.name in sampled), *supplies(pins)]
        deep = {block for job in self.jobs.values() for block, plan in job.plans.items() if "inside" in plan}
        # The pass with shaken inputs measures the blocks' edges only.
        if not jitter:
            self.taps += [Inside(block, self.context) for block in self.blocks if block.name in deep & {*record}]
        if kind == "pin" and not jitter:
            self.taps += watch_layers([pin.block for pin in pins], self.context, record)
        for tap in (*pins, *self.taps):
            tap.install(self.stack)

    def job_of(self, request: str) -> Job | None:
        """A request's id is its job's, a hyphen, and what makes it unique."""
        return self.jobs.get(request.partition("-")[0])

    @torch.inference_mode()
    def enter_step(
        self,
        requests: list[str],
        starts: list[int],
        positions: torch.Tensor,
        padded: int,
        drafts: list[int] | None = None,
    ) -> None:
        self.leave_step()
        jobs = [job for job in map(self.job_of, requests) if job]
        if not jobs or len(jobs) < len(requests):
            self.step = None
            return
        at = np.array(positions[: starts[-1]].tolist())
        step = self.step = self.context.step = Step(jobs, starts, at, padded, drafts or [0] * len(jobs))
        if WARMING not in requests[0]:
            self.log.append(
                [(job.number, int(at[rows.start]), rows.stop - rows.start) for job, rows in step.each_job()]
            )
        if self.pinning:
            self.pinning.fill(step)

    def leave_step(self) -> None:
        """Fetches what the taps left, in one transfer. They record nothing more until the next step."""
        step, self.context.step = self.context.step, None
        if step and self.pinning:
            self.pinning.fetch(step)
        # Logits can come after the step, and then wait for the next one's transfer.
        if step:
            self.context.outbox.empty()

    def read_logits(self, logits: torch.Tensor | None) -> None:
        # With some collectives only the first rank gets logits.
        if logits is not None and self.step:
            self.context.guard(HEAD, read_and_force, self.step, logits, self.top_k, self.context.outbox)

    @torch.inference_mode()
    def end(self) -> dict[str, Any]:
        self.leave_step()
        self.context.outbox.empty()
        self.stack.close()
        taps, self.taps, self.step = [*(self.pinning.taps if self.pinning else ()), *self.taps], [], None
        self.context.trail.mark("")
        facts: dict[str, dict[str, Any]] = {}
        for tap in taps:
            facts.setdefault(tap.block.name, {}).update(tap.finish())
        if self.context.ranks.rank > 0:
            return {"errors": self.context.errors[:1], "facts": {}, "jobs": {}, "kept": []}
        return {
            "errors": self.context.errors[:1],
            "facts": facts,
            "log": self.log,
            "jobs": {
                name: {"recycledPages": job.recycled_pages, "steps": describe_steps(job)}
                for name, job in self.jobs.items()
            },
            "kept": sorted({block for job in self.jobs.values() for block in job.kept}),
        }

    def take(self, block: str) -> dict[str, Any]:
        jobs = {name: job for name, job in self.jobs.items() if block in job.kept}
        router = next((own.router for own in self.blocks if own.name == block), None)
        rows = {name: job.take(block, router) for name, job in jobs.items()}
        return rows if self.context.ranks.rank == 0 else {}
