"""The residual stream where it enters a layer. These taps go with the layer's first block."""

import inspect
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch

from .blocks import Block
from .buffers import Plane
from .pin import Aside, Pin
from .ranks import Size
from .step import Step
from .tap import Tap, is_rows


def hook_layer(stack: ExitStack, block: Block, enter: Callable[[dict[str, Any], list[str]], None]) -> None:
    """`enter` gets the layer's arguments by name, which it may change, and the names of the stream's parts."""
    names = list(inspect.signature(type(block.parent).forward).parameters)[1:]

    def before(_module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = {names[at] if at < len(names) else str(at): value for at, value in enumerate(args)} | kwargs
        parts = ["hidden_states"] if "hidden_states" in given else [own for own in given if is_rows(given[own])][:1]
        if not parts:
            return None
        # vLLM hands the stream on in two parts, and the next norm adds them.
        enter(given, [*parts, "residual"] if is_rows(given.get("residual")) else parts)
        return tuple(given.values())[: len(args)], {name: given[name] for name in kwargs}

    stack.enter_context(block.parent.register_forward_pre_hook(before, with_kwargs=True))


class Sample(Tap):
    """Keeps a pass's first row, which the first rank has in every layout."""

    done = False

    def install(self, stack: ExitStack) -> None:
        hook_layer(stack, self.block, self.enter)

    def enter(self, given: dict[str, Any], parts: list[str]) -> None:
        if self.context.step and not self.done:
            self.done = True
            self.context.guard(self.block.name, self.keep, self.context.step, [given[name] for name in parts])

    def keep(self, step: Step, parts: list[torch.Tensor]) -> None:
        hidden, *residual = (part.flatten(0, -2)[0].float() for part in parts)
        # The last block's output may be whole, or each rank's equal share of it.
        readings = [sum(residual, hidden * shares) for shares in (1, self.context.ranks.size)]
        put = partial(step.put, self.block.name, "stream", rows=np.array([0]))
        self.context.outbox.send(put, torch.stack(readings)[None])


class Supply(Aside):
    """Adds what the absent layers before this one would have added. Its rows go with those of the output bank."""

    def __init__(self, pin: Pin, is_first: bool) -> None:
        super().__init__(pin)
        self.is_first = is_first

    def install(self, stack: ExitStack) -> None:
        hook_layer(stack, self.block, self.enter)

    def enter(self, given: dict[str, Any], parts: list[str]) -> None:
        given[parts[-1]] = self.pass_on(given[parts[-1]], leaving=False)
        # On CUDA, GLM's first layer may be handed the embedding's norm ready made.
        if "attn_in" in given:
            given["attn_in"] = None

    def on_input(self, size: Size, local: torch.Tensor) -> torch.Tensor:
        pin, layer = self.pin, self.block.parent
        rows = pin.banks["stream"].rows.index_select(0, pin.buffers.planes[Plane.OUTPUT, pin.at, : size.rows].clamp(0))
        if self.input.is_slice(local, size):
            rows = rows[self.context.ranks.rank * len(local) :][: len(local)]
        # To stay within float16, DeepSeek's first layer shrinks the stream for good.
        is_shrunk = local.dtype == torch.float16 and type(layer).__name__ == "DeepseekV2DecoderLayer"
        unit = getattr(layer, "routed_scaling_factor", 1) if is_shrunk else 1
        fresh = local.float() / (unit if self.is_first else 1)
        fresh[: len(rows)] += rows / unit
        return fresh.to(local.dtype)


def supplies(pins: list[Pin]) -> list[Tap]:
    """A later pipeline stage is handed the whole stream, and an engine that could not leave layers out has them all."""
    layers = {pin.block.layer for pin in pins}
    lacking = (pin for pin in pins if "stream" in pin.banks and pin.block.layer - 1 not in layers)
    return [Supply(pin, pin.block.layer == min(layers)) for pin in lacking if pin.context.trail.stage == 0]
