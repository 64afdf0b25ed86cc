"""The probe's side of one worker: it runs a pass over that worker's blocks, whichever engine drives them."""

from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from .blocks import Block
from .copies import Copy
from .harvest import Harvest
from .inside import Inside
from .logits import HEAD, describe_steps, read_and_force
from .pin import Bank, Pin
from .ranks import Ranks
from .step import Job, Step
from .tap import Context, Tap
from .trail import Trail
from .wire import Ints, Packed


class Recorder:
    def __init__(self, blocks: list[Block], ranks: Ranks, stage: int = 0) -> None:
        self.blocks, self.context = blocks, Context(ranks, Trail(stage))
        self.banks: dict[str, dict[str, Bank]] = {}
        self.reached: dict[str, Ints] = {}
        self.jobs: dict[str, Job] = {}
        self.stack = ExitStack()

    def set_bank(self, block: str, banks: dict[str, Packed]) -> None:
        if any(own.name == block for own in self.blocks):
            self.banks[block] = {edge: Bank(packed) for edge, packed in banks.items()}

    def begin(self, kind: str, jobs: list[dict[str, Any]], top_k: int, jitter: float, record: list[str]) -> None:
        self.jobs, self.top_k = {spec["id"]: Job(spec) for spec in jobs}, top_k
        self.taps = [self.make_tap(block, kind, jitter, block.name in record) for block in self.blocks]
        deep = {block for job in self.jobs.values() for block, plan in job.plans.items() if "inside" in plan}
        # The pass with shaken inputs measures the blocks' edges only.
        if not jitter:
            self.taps += [Inside(block, self.context) for block in self.blocks if block.name in deep & {*record}]
        for tap in self.taps:
            tap.install(self.stack)

    def make_tap(self, block: Block, kind: str, jitter: float, record: bool) -> Tap:
        if kind == "record":
            return Harvest(block, self.context, self.reached)
        if kind == "copies" and block.name in self.banks:
            return Copy(block, self.context, self.banks[block.name], record)
        if kind == "pin" and block.name in self.banks:
            return Pin(block, self.context, self.banks[block.name], jitter, record)
        return Tap(block, self.context)

    def job_of(self, request: str) -> Job | None:
        """A request's id is its job's, a hyphen, and what makes it unique."""
        return self.jobs.get(request.partition("-")[0])

    def enter_step(self, requests: list[str], starts: list[int], positions: torch.Tensor, padded: int) -> None:
        jobs = [job for job in map(self.job_of, requests) if job]
        if not jobs or len(jobs) < len(requests):
            self.context.step = None
            return
        step = self.context.step = Step(jobs, starts, np.array(positions[: starts[-1]].tolist()), padded)
        spans = [(job, int(step.positions[rows.start]), rows.stop - rows.start) for job, rows in step.each_job()]
        mixed = len({first < job.prompt_length for job, first, _ in spans}) > 1
        for request, (job, first, count) in zip(requests, spans, strict=True):
            job.spans.setdefault(request, []).append((first, count, step.rows, mixed))

    def read_logits(self, logits: torch.Tensor | None) -> None:
        # With some collectives only the first rank gets logits.
        if logits is not None:
            self.context.guard(HEAD, read_and_force, logits, self.top_k)

    def end(self) -> dict[str, Any]:
        self.stack.close()
        self.context.step = None
        self.context.trail.mark("")
        facts: dict[str, dict[str, Any]] = {}
        with torch.inference_mode():
            for tap in self.taps:
                facts.setdefault(tap.block.name, {}).update(tap.finish())
        if self.context.ranks.rank > 0:
            return {"errors": self.context.errors[:1], "facts": {}, "jobs": {}, "kept": []}
        return {
            "errors": self.context.errors[:1],
            "facts": facts,
            "jobs": {
                name: {
                    "spans": [[], *job.spans.values()][-1],
                    "recycledPages": job.recycled_pages,
                    "steps": describe_steps(job),
                }
                for name, job in self.jobs.items()
            },
            "kept": sorted({block for job in self.jobs.values() for block in job.kept}),
        }

    def take(self, block: str) -> dict[str, Any]:
        rows = {name: job.take(block) for name, job in self.jobs.items() if block in job.kept}
        return rows if self.context.ranks.rank == 0 else {}
