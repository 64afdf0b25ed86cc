"""Reads each step's logits, and then forces the golden's token."""

from functools import partial
from typing import Any

import numpy as np
import torch

from .outbox import Outbox
from .sketch import OUTPUT_WIDTH, sketch
from .step import Job, Step
from .wire import ProbeError

HEAD = "the head"


def read_and_force(step: Step, logits: torch.Tensor, top_k: int, outbox: Outbox) -> None:
    """`logits` has a row per job, also for those whose prompt is not finished, and one more for each draft."""
    ends = zip(step.jobs, step.starts[1:], step.drafts, strict=True)
    places = [(job, int(at)) for job, stop, drafts in ends for at in step.positions[stop - 1 - drafts : stop]]
    if len(logits) != len(places):
        raise ProbeError(f"it gave {len(logits)} rows for {len(step.jobs)} requests and {sum(step.drafts)} drafts")
    for (job, position), row in zip(places, logits, strict=True):
        index = position + 1 - job.prompt_length
        if not 0 <= index < job.steps:
            continue
        if HEAD in job.plans:
            keep_head(job, position, row, outbox)
        logprobs = row.float().log_softmax(-1)
        choice = row.argmax()
        token = choice if job.forced is None else job.forced[index]
        job.tops[index] = (*logprobs.topk(min(top_k, len(row))), choice, logprobs[token].clone())
        if job.forced is not None:
            row.fill_(-torch.inf)
            row[token] = 0


def keep_head(job: Job, position: int, row: torch.Tensor, outbox: Outbox) -> None:
    rows, at = row.masked_fill(row == -torch.inf, 0)[None], np.array([position])
    outbox.send(partial(job.put, HEAD, "outputSketch", at), sketch(rows, OUTPUT_WIDTH, len(row) ** 0.5))
    if job.plans[HEAD]["keep"][position]:
        outbox.send(partial(job.put, HEAD, "output", at), rows)


def describe_steps(job: Job) -> dict[str, Any] | None:
    if not job.tops:
        return None
    values, ids, choices, logprobs = (
        torch.stack(column) for column in zip(*map(job.tops.get, sorted(job.tops)), strict=True)
    )
    return {
        "topIds": ids.tolist(),
        "topLogprobs": values.tolist(),
        "choices": choices.tolist(),
        "logprobs": logprobs.tolist(),
    }
