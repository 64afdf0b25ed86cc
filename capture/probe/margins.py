"""Turns the router logits of the kept rows into margins, on the host, once a pass is over."""

import numpy as np
import torch

from .router import Router
from .step import Pieces


def add_margins(router: Router, kept: list[dict[str, Pieces]]) -> None:
    """`kept` has one block's rows for each job, by role."""
    for roles in kept:
        logits = roles.pop("routerLogits", None)
        if not logits:
            continue
        ids = roles.get("expertIds") or roles["bankExpertIds"]
        margins = router.margin(*(torch.cat([values for _, values in pieces]) for pieces in (logits, ids)))
        roles["routingMargin"] = [(np.concatenate([positions for positions, _ in logits]), margins)]
