"""What an engine must offer for the inside of an MLA block to be recorded."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from .step import Step
from .wire import Ints


@dataclass
class Piece:
    """Values of some of a step's rows, which ascend."""

    rows: Ints
    values: torch.Tensor
    #: Work that is worth doing only on the rows that are kept.
    convert: Callable[[torch.Tensor], torch.Tensor] = lambda values: values

    def among(self, wanted: Ints) -> "Piece":
        at = np.flatnonzero(np.isin(self.rows, wanted))
        return Piece(self.rows[at], self.convert(self.values[at]))


#: Takes a function that reads pieces by role, and calls it only in a step that has wanted rows.
Report = Callable[[Callable[[Step], dict[str, Piece]]], None]


class Source:
    #: Of this rank.
    heads: int
    device: torch.device
    #: The block's `inside` in the manifest.
    facts: dict[str, Any]
    weights_kept = False

    def listen(self, stack: ExitStack, report: Report) -> None:
        raise NotImplementedError

    def pages(self, request: int, length: int) -> Iterator[tuple[str, torch.Tensor]]:
        """By role, the pages that hold the first `length` positions of one of the running step's requests."""
        raise NotImplementedError

    def value_weights(self) -> torch.Tensor:
        """`[heads, value, latent]`."""
        raise NotImplementedError


def absorb(query: torch.Tensor, key_weights: torch.Tensor) -> torch.Tensor:
    """Takes a query to the cache's space with `[heads, nope, latent]` weights. In float64, which TF32 leaves alone."""
    nope = key_weights.shape[1]
    latent = torch.einsum("rhn,hnl->rhl", query[..., :nope].double(), key_weights.double())
    return torch.cat([latent.float(), query[..., nope:].float()], -1)
