"""The indexer's query and head weights. With its cached keys, its scores are sum(weight * relu(query . key))."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from .inside_source import Piece, Report
from .patch import replace
from .step import Step

#: Others, such as packed fp4, would be misread.
QUERY_TYPES = (torch.float32, torch.float16, torch.bfloat16, torch.float8_e4m3fn)


def indexer_pieces(step: Step, query: Any, weights: Any) -> dict[str, Piece]:
    """Nothing for an indexer of another kind. To raise would cost the step its kernel's rows too."""
    if not isinstance(query, torch.Tensor) or not isinstance(weights, torch.Tensor) or query.dtype not in QUERY_TYPES:
        return {}
    if query.dim() != 3 or query.shape[:2] != weights.shape or len(query) < step.rows:
        return {}
    rows = np.arange(step.rows)
    return {"indexerQuery": Piece(rows, query, narrow), "indexerWeights": Piece(rows, weights)}


def narrow(query: torch.Tensor) -> torch.Tensor:
    """Transformers widens its query for the product. Scores are judged far more coarsely than bfloat16."""
    return query if query.element_size() == 1 else query.bfloat16()


class LeftFactors(TorchFunctionMode):
    def __init__(self) -> None:
        self.heard: list[torch.Tensor] = []

    def __torch_function__(self, func: Callable[..., Any], _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.matmul:
            self.heard.append(args[0])
        return func(*args, **(kwargs or {}))


def listen_to_products(stack: ExitStack, indexer: Any, report: Report) -> None:
    """Transformers shows the turned query and the weights only to its two matrix products."""
    forward = indexer.forward

    def listening(*args: Any, **kwargs: Any) -> Any:
        factors = LeftFactors()
        with factors:
            picks = forward(*args, **kwargs)
        if [factor.dim() for factor in factors.heard] == [4, 4]:
            query, weights = factors.heard
            report(lambda step: indexer_pieces(step, query[0], weights[0, :, 0]))
        return picks

    replace(stack, indexer, "forward", listening)
