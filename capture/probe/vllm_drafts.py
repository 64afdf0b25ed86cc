"""Speculative decoding. A drafter's guesses are replaced, so that verification is tested whatever it proposes."""

from typing import Any

import torch
from torch import nn

from .step import Step
from .structure import SITES, Part, layer_parts, site_of
from .wire import ProbeError

#: Of every seven generated tokens these are drafted wrongly, so a step has none, some or all of its drafts accepted.
PERIOD, WRONG = 7, (1, 3)


def steer_drafts(step: Step, input_ids: torch.Tensor) -> None:
    """Makes the drafts of forced jobs the golden's tokens. Rejected rows come again, and the later row counts."""
    tokens: dict[int, int] = {}
    for (job, rows), drafts in zip(step.each_job(), step.drafts, strict=True):
        for row in range(rows.stop - drafts, rows.stop):
            index = int(step.positions[row]) - job.prompt_length
            # A prompt's last row can be padded to look like a step that verifies.
            if job.forced is not None and index > 0:
                token = job.forced[min(index, job.steps - 1)]
                tokens[row] = abs(token - 1) if index % PERIOD in WRONG else token
    if tokens:
        input_ids[list(tokens)] = torch.tensor(list(tokens.values())).to(input_ids)


def fill_proposals(count: int, proposals: Any, _scheduled: Any, sampled: Any, *_: Any, **__: Any) -> None:
    """Runner V1 verifies nothing for a request whose drafter on the host, such as `ngram`, found no match."""
    for at, tokens in enumerate(sampled) if isinstance(proposals, list) else ():
        if tokens and not proposals[at]:
            proposals[at] = [0] * count


def find_mtp(runner: Any, is_v2: bool) -> nn.Module | None:
    """The drafter's model, where it is made of the checkpoint's own layers."""
    if runner.speculative_config is None or runner.speculative_config.method != "mtp":
        return None
    model: nn.Module = (runner.speculator if is_v2 else runner.drafter).model
    return model


def mtp_parts(drafter: nn.Module, config: Any, names: dict[str, str]) -> list[Part]:
    """The blocks of the first MTP layer, which checkpoints number after the model's last."""
    for layer in drafter.modules():
        sites = {site_of(child) for child in layer.children()}
        if "attn" in sites and not sites.isdisjoint(("mlp", "moe")):
            parts = layer_parts(layer, config.num_hidden_layers, config.hidden_size, names)
            return [part for part in parts if part.kind in SITES]
    raise ProbeError("found no layer with attention and a feed-forward block in the MTP drafter")
