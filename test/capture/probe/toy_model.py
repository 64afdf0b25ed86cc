"""The least model that has sparse attention and MoE blocks, and an engine for it."""

import numpy as np
import torch
from torch import nn

from capture.probe.blocks import Block
from capture.probe.ranks import Ranks
from capture.probe.recorder import Recorder
from capture.probe.router import Routed, Router


class Attention(nn.Module):
    def __init__(self, picks):
        super().__init__()
        self.picks = picks

    def forward(self, hidden_states):
        self.picks[: len(hidden_states), :4] = hidden_states[:, :64].topk(4).indices
        return hidden_states.tanh()


class FeedForward(nn.Module):
    def __init__(self, experts):
        super().__init__()
        self.experts, self.report = experts, None

    def forward(self, rows):
        if self.report:
            logits = rows[:, : self.experts].float()
            weights, ids = logits.sigmoid().topk(8)
            self.report(Routed(logits, ids, weights))
        return rows.flip(1) * 3


def make_model(ids, experts, top_k, rows, device):
    """A recorder on blocks with these layers and sites, and the function that runs them."""
    picks, blocks = torch.zeros(rows, top_k, dtype=torch.int32, device=device), []
    for layer, site in ids:
        module = Attention(picks) if site == "attn" else FeedForward(experts)

        def listen(_stack, report, module=module):
            module.report = report

        router = Router(experts, 8, "sigmoid", None, 1, 1, listen) if site == "moe" else None
        selection = (lambda _: picks) if site == "attn" else None
        blocks.append(Block(layer, site, module, nn.Module(), router, selection))

    def forward(stream):
        for block in blocks:
            stream = stream + block.module(stream)
        return stream

    return Recorder(blocks, Ranks(), device=torch.device(device)), forward


def steps_of(jobs, chunk):
    """Each step's requests, starts and positions: the prompts packed into chunks, and then all decodes together."""
    prefill = [(job["id"], at) for job in jobs for at in range(len(job["prompt"]))]
    steps = [prefill[start : start + chunk] for start in range(0, len(prefill), chunk)]
    for step in range(max(job["steps"] for job in jobs) - 1):
        steps.append([(job["id"], len(job["prompt"]) + step) for job in jobs if step < job["steps"] - 1])
    for rows in steps:
        owners = [owner for owner, _ in rows]
        requests = list(dict.fromkeys(owners))
        yield requests, [*map(owners.index, requests), len(rows)], torch.tensor(np.array([at for _, at in rows]))
