"""The residual stream where it enters a layer. These taps go with the layer's first block."""

import inspect
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from .blocks import Block
from .step import Step
from .tap import Context, Tap, is_rows


class StreamTap(Tap):
    def install(self, stack: ExitStack) -> None:
        layer = self.block.parent
        self.names = list(inspect.signature(type(layer).forward).parameters)[1:]
        stack.enter_context(layer.register_forward_pre_hook(self.before, with_kwargs=True))

    def before(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = dict(zip([*self.names, *map(str, range(len(args)))], args, strict=False)) | kwargs
        hidden = (
            "hidden_states" if "hidden_states" in given else next((own for own in given if is_rows(given[own])), None)
        )
        if self.context.step is None or hidden is None:
            return None
        # vLLM hands the stream on in two parts, and the next norm adds them.
        parts = [hidden, "residual"] if is_rows(given.get("residual")) else [hidden]
        self.context.guard(self.block.name, self.enter, self.context.step, given, parts)
        return tuple(given.values())[: len(args)], {name: given[name] for name in kwargs}

    def enter(self, step: Step, given: dict[str, Any], parts: list[str]) -> None:
        raise NotImplementedError


class Sample(StreamTap):
    """Keeps a pass's first row, which the first rank has in every layout."""

    done = False

    def enter(self, step: Step, given: dict[str, Any], parts: list[str]) -> None:
        if not self.done:
            self.done = True
            hidden, *residual = (given[name].flatten(0, -2)[0].float().cpu() for name in parts)
            # The last block's output may be whole, or each rank's equal share of it.
            readings = [sum(residual, hidden * shares) for shares in (1, self.context.ranks.size)]
            step.put(self.block.name, "stream", torch.stack(readings)[None], np.array([0]))


class Supply(StreamTap):
    """Adds what the absent layers before this one would have added. `rows` go with those of the output bank."""

    def __init__(self, block: Block, context: Context, rows: torch.Tensor, is_first: bool) -> None:
        super().__init__(block, context)
        self.rows, self.is_first = rows, is_first

    def enter(self, step: Step, given: dict[str, Any], parts: list[str]) -> None:
        layer, stream = self.block.parent, given[parts[-1]]
        local, rows = stream.flatten(0, -2), self.rows[step.planned(self.block.name, "output")]
        if len(local) < step.rows:
            rows = rows[self.context.ranks.rank * len(local) :][: len(local)]
        # To stay within float16, DeepSeek's first layer shrinks the stream for good.
        is_shrunk = stream.dtype == torch.float16 and type(layer).__name__ == "DeepseekV2DecoderLayer"
        unit = getattr(layer, "routed_scaling_factor", 1) if is_shrunk else 1
        fresh = local.to(torch.float32, copy=True) / (unit if self.is_first else 1)
        fresh[: len(rows)] += rows.to(fresh.device) / unit
        given[parts[-1]] = fresh.to(stream.dtype).view(stream.shape)
        # On CUDA, GLM's first layer may be handed the embedding's norm ready made.
        if "attn_in" in given:
            given["attn_in"] = None


def stream_taps(
    blocks: list[Block], context: Context, sampled: set[str], supplies: dict[str, torch.Tensor]
) -> list[Tap]:
    layers = {block.layer for block in blocks}
    taps: list[Tap] = [Sample(block, context) for block in blocks if block.name in sampled]
    # An engine that could not leave layers out has them all.
    lacking = (block for block in blocks if block.name in supplies and block.layer - 1 not in layers)
    return taps + [Supply(block, context, supplies[block.name], block.layer == min(layers)) for block in lacking]
