"""What an MoE block's router chose, and how nearly it chose otherwise."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass

import torch

#: Relative changes of the logits, from half a bfloat16 rounding up.
NUDGES = [2.0**power for power in range(-9, -2)]
#: A kernel that rounds its scores may choose what only so large a nudge makes the best.
ROUNDING = 2.0**-6

SCORINGS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "softmax": lambda logits: logits.softmax(-1),
    "sigmoid": torch.sigmoid,
    "sqrtsoftplus": lambda logits: torch.nn.functional.softplus(logits).sqrt(),
}


@dataclass
class Routed:
    logits: torch.Tensor
    ids: torch.Tensor | None = None
    weights: torch.Tensor | None = None


@dataclass
class Router:
    experts: int
    top_k: int
    scoring: str
    bias: torch.Tensor | None
    groups: int
    top_groups: int
    #: Starts reporting each call of the router, until the stack closes.
    listen: Callable[[ExitStack, Callable[[Routed], None]], None]
    #: For a kernel that hides its routing: weights and ids from the block's input and the logits.
    recompute: Callable[[torch.Tensor, torch.Tensor], tuple[torch.Tensor, torch.Tensor]] | None = None
    source: str = "kernel"
    #: Whether a table gives each token its experts, so that there are no ties.
    by_token: bool = False

    def complete(self, rows: torch.Tensor, routed: Routed) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and weights. Kernels may append shared experts to both, which are cut off."""
        ids, weights = routed.ids, routed.weights
        if weights is None and self.recompute:
            weights, again = self.recompute(rows, routed.logits)
            if ids is not None:
                weights = ((ids[:, :, None] == again[:, None, :]) * weights[:, None, :]).sum(-1)
            ids = again if ids is None else ids
        assert ids is not None and weights is not None
        return ids[:, : self.top_k].int(), weights[:, : self.top_k].float()

    def margin(self, logits: torch.Tensor, ids: torch.Tensor) -> torch.Tensor:
        """Per row, the largest nudge against the chosen experts that leaves them chosen; 0 at a tie.

        NaN where `choose` would not have chosen them at all: this router works in some other way.
        """
        logits = logits[:, : self.experts].float()
        if self.by_token or self.scoring not in SCORINGS:
            return torch.full_like(logits[:, 0], NUDGES[-1] if self.by_token else torch.nan)
        chosen = torch.zeros_like(logits).scatter(1, ids.long().clamp(0, self.experts - 1), 1).bool()
        against = (logits.abs() + logits.square().mean(1, keepdim=True).sqrt()) * torch.where(chosen, -1, 1)
        nudges = logits.new_tensor([-ROUNDING, *NUDGES])[:, None]
        picks = self.choose(logits + nudges[:, :, None] * against)
        still = chosen.expand(len(nudges), -1, -1).gather(2, picks).all(-1)
        return torch.where(still.any(0), (still[1:].cumprod(0) * nudges[1:]).amax(0), torch.nan)

    def choose(self, logits: torch.Tensor) -> torch.Tensor:
        scores = SCORINGS[self.scoring](logits)
        if self.bias is not None:
            scores = scores + self.bias.float().to(scores.device).flatten()[: self.experts]
        if self.groups > 1:
            grouped = scores.reshape(*scores.shape[:-1], self.groups, -1)
            best = grouped.amax(-1) if self.bias is None else grouped.topk(2).values.sum(-1)
            cut = best.topk(self.top_groups).values[..., -1:]
            scores = grouped.masked_fill((best < cut)[..., None], -torch.inf).flatten(-2)
        return scores.topk(self.top_k).indices
