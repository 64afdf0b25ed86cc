"""Watches the modules between blocks. The residual stream dilutes their errors, and cannot say whose they are."""

from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from .blocks import Block
from .sketch import signs
from .step import Step
from .structure import Part, parameters_of
from .tap import Context, Tap, is_rows


class Between(Tap):
    """For one layer of an eager pinned pass. A module's rows go to the block that follows it, wherever that lies."""

    def __init__(self, blocks: list[Block], context: Context, record: list[str]) -> None:
        super().__init__(blocks[0], context)
        self.blocks, self.record = blocks, record
        self.entered: str | None = None
        self.inputs: dict[str, torch.Tensor] = {}
        self.order: dict[str, int] = {}

    def install(self, stack: ExitStack) -> None:
        stack.enter_context(self.block.parent.register_forward_pre_hook(partial(self.enter, None)))
        for block in self.blocks:
            stack.enter_context(block.module.register_forward_pre_hook(partial(self.enter, block.name)))
        for part in self.block.between:
            if part.module is self.block.parent or not is_quantized(part.module):
                hooks = part.module.register_forward_pre_hook, part.module.register_forward_hook
                stack.enter_context(hooks[0](partial(self.keep_input, part), with_kwargs=True))
                stack.enter_context(hooks[1](partial(self.keep_outputs, part)))

    def enter(self, block: str | None, *_: Any) -> None:
        self.entered = block

    def wanted(self, step: Step) -> Any:
        """The rows at which what arrives at a block is kept whole."""
        name = self.block.name
        return step.shared(("between", name), lambda: np.flatnonzero(step.planned(name, "keep") > 1))

    def keep_input(self, part: Part, _module: Any, args: Any, kwargs: dict[str, Any]) -> None:
        if (step := self.context.step) and len(self.wanted(step)):
            given = self.sketches(step, (*args, *kwargs.values()))
            # vLLM's norms add the residual themselves.
            if adds_residual(part) and len(given) > 1:
                self.inputs[part.name] = given[0] + given[1]
            elif given:
                self.inputs[part.name] = given[0]

    def keep_outputs(self, part: Part, _module: Any, _args: Any, result: Any) -> None:
        step, given = self.context.step, self.inputs.pop(part.name, None)
        if step is None or given is None:
            return
        names = list(step.jobs[0].plans)
        following = names[names.index(self.entered) + 1 :] if self.entered in names else [self.block.name]
        outputs = self.sketches(step, result if isinstance(result, tuple) else (result,))
        if following and following[0] in self.record and outputs:
            turn = self.order.setdefault(part.name, len(self.order))
            rows = torch.stack([given, *(outputs[:1] if adds_residual(part) else outputs)], 1)
            step.put(following[0], f"between/{part.layer}/{turn}/{part.name}", rows, self.wanted(step))

    def sketches(self, step: Step, values: tuple[Any, ...]) -> list[torch.Tensor]:
        """Of those values that have a row for each of the step's."""
        held = (value for value in values if is_rows(value) and step.padded in value.shape[:2])
        rows = [value.reshape(step.padded, -1)[self.wanted(step)].float() for value in held]
        return [(own @ signs(own.shape[1], own.device)).cpu() for own in rows]


def adds_residual(part: Part) -> bool:
    method = "forward_native" if hasattr(part.module, "forward_native") else "forward"
    return part.module is not part.holder and "residual" in parameters_of(part.module, method)


def is_quantized(module: nn.Module) -> bool:
    """Two healthy kernels for such weights differ by more than a fault that is worth finding."""
    return any("weight_scale" in name or not own.is_floating_point() for name, own in module.named_parameters())
