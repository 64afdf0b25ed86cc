"""Hooks on one block. The plain tap only leaves a trail; the passes that record build on it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any

import torch

from .blocks import Block
from .ranks import Edge, Ranks
from .router import Routed
from .step import Step
from .trail import Trail
from .wire import ProbeError


@dataclass
class Context:
    """What the taps of one worker share."""

    ranks: Ranks
    trail: Trail
    #: None while the engine runs a batch that is not ours.
    step: Step | None = None
    errors: list[str] = field(default_factory=list)

    def guard(self, place: str, action: Callable[..., Any], *args: Any) -> Any:
        """vLLM drops an exception on any rank but one, and its peers hang. So errors wait to be fetched."""
        if self.step is None:
            return None
        try:
            return action(self.step, *args)
        except Exception as error:
            cause = error if isinstance(error, ProbeError) else repr(error)
            self.errors.append(f"cannot record {place}: {cause}")
            return None


class Tap:
    def __init__(self, block: Block, context: Context) -> None:
        self.block, self.context = block, context

    def install(self, stack: ExitStack) -> None:
        stack.enter_context(self.block.module.register_forward_pre_hook(self.before, with_kwargs=True))

    def before(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.context.trail.mark(self.block.name)

    def finish(self) -> dict[str, Any]:
        """Hands over what is pending, and returns facts about the block."""
        return {}


class RowTap(Tap):
    """Shows a subclass the block's input and output as `[rows, hidden]`, and swaps in what it returns."""

    def __init__(self, block: Block, context: Context) -> None:
        super().__init__(block, context)
        ranks = context.ranks
        self.input, self.output, self.routing = Edge(ranks), Edge(ranks, can_be_partial=True), Edge(ranks)
        self.routed: Routed | None = None

    def install(self, stack: ExitStack) -> None:
        super().install(stack)
        stack.enter_context(self.block.module.register_forward_hook(self.after))
        if self.block.router:
            self.block.router.listen(stack, lambda routed: setattr(self, "routed", routed))

    def on_input(self, step: Step, local: torch.Tensor) -> torch.Tensor | None:
        raise NotImplementedError

    def on_output(self, step: Step, local: torch.Tensor, result: Any) -> torch.Tensor | None:
        raise NotImplementedError

    def before(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.context.trail.mark(self.block.name)
        self.context.ranks.reduced, self.routed = (), None
        return self.context.guard(self.block.name, self.swap_input, args, kwargs)

    def after(self, _module: Any, _args: Any, result: Any) -> Any:
        return self.context.guard(self.block.name, self.swap_output, result)

    def swap_input(self, step: Step, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        key = "hidden_states" if "hidden_states" in kwargs else next((k for k in given if is_rows(given[k])), None)
        if not is_rows(given.get(key)):
            kinds = ", ".join(type(value).__name__ for value in given.values())
            raise ProbeError(f"none of its arguments ({kinds}) is a tensor of hidden states")
        fresh = self.on_input(step, given[key].flatten(0, -2))
        if fresh is None:
            return None
        given[key] = fresh.view(given[key].shape)
        return tuple(given[index] for index in range(len(args))), {name: given[name] for name in kwargs}

    def swap_output(self, step: Step, result: Any) -> Any:
        rows = result[0] if type(result) is tuple else result
        if not is_rows(rows):
            raise ProbeError(f"it returned a {type(rows).__name__}, not a tensor of hidden states")
        fresh = self.on_output(step, rows.flatten(0, -2), result)
        if fresh is None:
            return None
        return (fresh.view(rows.shape), *result[1:]) if type(result) is tuple else fresh.view(rows.shape)

    def whole_output(self, step: Step, local: torch.Tensor) -> torch.Tensor:
        whole = self.output.whole(local, step)
        return whole if self.block.unit == 1 else whole.float() * self.block.unit

    def whole_routing(self, step: Step) -> Routed:
        if self.routed is None:
            raise ProbeError("its router was not called")
        parts = (self.routed.logits, self.routed.ids, self.routed.weights)
        logits, ids, weights = (None if part is None else self.routing.any_copy(part, step) for part in parts)
        assert logits is not None
        return Routed(logits, ids, weights)


def is_rows(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point() and value.dim() >= 2
