"""Watches the modules whose errors a block's edges can hide.

The residual stream dilutes the error of a module between blocks. The picks of an indexer or a router hide a small
error altogether.
"""

from contextlib import ExitStack
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import nn

from .blocks import Block
from .sketch import signs
from .step import Step
from .structure import own_weights, parameters_of
from .tap import Context, Tap, is_rows
from .wire import Ints

#: A compressor has a row for each window of positions. So many at the start of a prompt are the same in any chunks.
WINDOWS = 2


def watch_layers(blocks: list[Block], context: Context, record: list[str]) -> list[Tap]:
    return [Watch(list(own), context, record) for _, own in groupby(blocks, lambda block: block.layer)]


class Watch(Tap):
    """One layer of an eager pinned pass. It keeps sketches, at the rows where a block's arrival is kept whole."""

    def __init__(self, blocks: list[Block], context: Context, record: list[str]) -> None:
        super().__init__(blocks[0], context)
        self.blocks, self.record = blocks, record
        #: The blocks that this call of the layer has not reached yet.
        self.ahead: list[str] = []
        self.inputs: dict[str, torch.Tensor] = {}
        self.turns: dict[str, int] = {}

    def install(self, stack: ExitStack) -> None:
        layer, add = self.block.parent, stack.enter_context
        add(layer.register_forward_pre_hook(partial(self.enter, None)))
        for block in self.blocks:
            add(block.module.register_forward_pre_hook(partial(self.enter, block.name)))
            if block.sibling is not None:
                add(block.sibling.register_forward_pre_hook(partial(self.keep_routed, block), prepend=True))
            for name, module in layer.named_modules():
                if chooses_for(block, name, module) and not is_quantized(module):
                    add(module.register_forward_hook(partial(self.keep_within, block, name)))
        for part in self.block.between:
            if part.module is layer or not is_quantized(part.module):
                fused = part.module is not layer and adds_residual(part.module)
                add(part.module.register_forward_pre_hook(partial(self.hold, part.name, fused), with_kwargs=True))
                add(part.module.register_forward_hook(partial(self.keep_between, part.name, fused)))

    def enter(self, block: str | None, *_: Any) -> None:
        self.ahead = [own for own in self.ahead if own != block] if block else [own.name for own in self.blocks]

    def wanted(self, step: Step) -> Ints:
        name = self.block.name
        rows: Ints = step.shared(("watch", name), lambda: np.flatnonzero(step.planned(name, "keep") > 1))
        return rows

    def hold(self, name: str, fused: bool, _module: Any, args: Any, kwargs: dict[str, Any]) -> None:
        if (step := self.context.step) and (given := self.sketches(step, (*args, *kwargs.values()))):
            self.inputs[name] = torch.stack(given[: 2 if fused else 1]).sum(0)

    def keep_between(self, name: str, fused: bool, _module: Any, _args: Any, result: Any) -> None:
        """Its input and its outputs go to the block that follows it, wherever that lies."""
        step, given = self.context.step, self.inputs.pop(name, None)
        if step and given is not None and (outputs := self.sketches(step, result)):
            order = list(step.jobs[0].plans)
            for block in (self.ahead or order[order.index(self.blocks[-1].name) + 1 :])[:1]:
                self.put(step, block, "between", name, [given, *outputs[: 1 if fused else None]], self.wanted(step))

    def keep_routed(self, block: Block, _router: Any, args: Any) -> None:
        """Pinning replaces what a router beside its experts is given, so that is kept as the output of nothing."""
        if (step := self.context.step) and (given := self.sketches(step, args[:1])):
            self.put(step, block.name, "between", "router's input", [given[0] * 0, *given], self.wanted(step))

    def keep_within(self, block: Block, name: str, _module: Any, _args: Any, result: Any) -> None:
        if (step := self.context.step) is None:
            return
        if block.router and isinstance(result, tuple):
            result = [own for own in result if is_rows(own) and own.shape[-1] == block.router.experts][-1:]
        rows, outputs = self.wanted(step), self.sketches(step, result)
        if is_rows(result) and step.padded not in result.shape[:2] and len(step.jobs) == 1 and step.positions[0] == 0:
            outputs = [project(result.flatten(0, -2)[:WINDOWS])]
            rows = np.arange(len(outputs[0]))
        # Engines lay out a block's inner values in different ways.
        engine = type(block.module).__module__.partition(".")[0]
        self.put(step, block.name, f"within {engine}", name, outputs, rows)

    def put(self, step: Step, block: str, side: str, name: str, sketches: list[torch.Tensor], rows: Ints) -> None:
        if sketches and block in self.record and self.context.ranks.rank == 0:
            role = f"watched/{side}/layer {self.block.layer} {name}/{self.turns.setdefault(name, len(self.turns))}"
            self.context.outbox.send(partial(step.put, block, role, rows=rows), torch.stack(sketches, 1))

    def sketches(self, step: Step, values: Any) -> list[torch.Tensor]:
        """Of those values that have a row for each of the step's."""
        rows = self.wanted(step)
        held = (values if isinstance(values, tuple | list) else (values,)) if len(rows) else ()
        whole = (value for value in held if is_rows(value) and step.padded in value.shape[:2])
        return [project(value.reshape(step.padded, -1)[rows]) for value in whole]


def chooses_for(block: Block, name: str, module: nn.Module) -> bool:
    """Whether a module of the layer has weights of the block's indexer, or gives its router's logits."""
    if not own_weights(module) or not any(
        module in own.modules() for own in (block.module, block.sibling) if own is not None
    ):
        return False
    if block.router:
        return name.endswith(("gate", "router", "router.proj")) and hasattr(module, "weight")
    return "indexer" in name


def project(rows: torch.Tensor) -> torch.Tensor:
    return rows.float() @ signs(rows.shape[1], rows.device)


def adds_residual(norm: nn.Module) -> bool:
    """vLLM's norms take the residual beside their input, and return the sum beside their output."""
    return "residual" in parameters_of(norm, "forward_native" if hasattr(norm, "forward_native") else "forward")


def is_quantized(module: nn.Module) -> bool:
    """Two healthy kernels for such weights differ by more than a fault that is worth finding."""
    return any("weight_scale" in name or not own.is_floating_point() for name, own in module.named_parameters())
