"""Stands at the edges of one block, in an eager model, a compiled one and a CUDA graph alike."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

import torch

from .blocks import Block
from .outbox import Outbox
from .patch import replace
from .ranks import Edge, Ranks, Size
from .router import Routed
from .step import Step
from .trail import Trail
from .wire import ProbeError


@dataclass
class Context:
    """What the taps of one worker share."""

    ranks: Ranks
    trail: Trail
    outbox: Outbox
    #: None while the engine runs a batch that is not ours.
    step: Step | None = None
    #: Set where such a batch may be captured as a graph. It tells the batch's rows, if the engine knows them.
    graph_rows: Callable[[], int | None] | None = None
    errors: list[str] = field(default_factory=list)

    def size_of(self, local: torch.Tensor) -> Size | None:
        """The rows that a tap must work on. A graph serves batches of any size up to its own, so there it is all."""
        if self.step:
            return Size(self.step.rows, self.step.padded)
        return Size(*[self.graph_rows() or len(local)] * 2) if self.graph_rows else None

    def guard(self, place: str, action: Callable[..., Any], *args: Any) -> Any:
        """vLLM drops an exception on any rank but one, and its peers hang. So errors wait to be fetched."""
        try:
            return action(*args)
        except Exception as error:
            cause = error if isinstance(error, ProbeError) else repr(error)
            self.errors.append(f"cannot record {place}: {cause}")
            return None


class Tap:
    """Leaves a trail, and nothing else."""

    def __init__(self, block: Block, context: Context) -> None:
        self.block, self.context = block, context

    def install(self, stack: ExitStack) -> None:
        stack.enter_context(self.block.module.register_forward_pre_hook(self.before, with_kwargs=True))

    def before(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.context.trail.mark(self.block.name)

    def finish(self) -> dict[str, Any]:
        """Facts about the block, at the end of a pass."""
        return {}


TAPS: "WeakValueDictionary[int, RowTap]" = WeakValueDictionary()


@torch.library.custom_op("goldens::cross", mutates_args=())
def cross(rows: torch.Tensor, tap: int, leaving: bool, routing: list[torch.Tensor | None]) -> torch.Tensor:
    """The compiler cannot see into an operation, so a tap's code runs as written, and a graph captures its kernels."""
    own = TAPS[tap]
    if routing[0] is not None:
        own.hear(Routed(routing[0], *routing[1:]))
    fresh = own.cross(rows, leaving)
    return rows.clone(memory_format=torch.contiguous_format) if fresh is rows else fresh.contiguous()


cross.register_fake(lambda rows, *_: torch.empty_like(rows, memory_format=torch.contiguous_format))


class RowTap(Tap):
    """Shows a subclass the block's input and output as `[rows, hidden]`, and swaps in what it returns."""

    def __init__(self, block: Block, context: Context) -> None:
        super().__init__(block, context)
        ranks, device = context.ranks, context.outbox.device
        self.input, self.routing = Edge(ranks, device), Edge(ranks, device)
        self.output = Edge(ranks, device, can_be_partial=True)
        self.routed: Routed | None = None
        #: What the block returned. Only eager transformers needs it, for the selection.
        self.result: Any = None
        #: One of the block's entries may call another. Only the outermost counts.
        self.depth = 0
        #: Why some call of the block could not be tapped. The pass goes on without it.
        self.refusal: str | None = None
        self.number = max(TAPS, default=0) + 1
        TAPS[self.number] = self

    def install(self, stack: ExitStack) -> None:
        """Hooks that are added last see what the model's own hooks did. Entries catch the calls that pass hooks by."""
        super().install(stack)
        module = self.block.module
        stack.enter_context(module.register_forward_hook(self.after, with_kwargs=True))
        for name in self.block.entries:
            replace(stack, module, name, self.around(getattr(module, name)))
        if self.block.router:
            self.block.router.listen(stack, self.hear)

    def on_input(self, size: Size, local: torch.Tensor) -> torch.Tensor | None:
        raise NotImplementedError

    def on_output(self, size: Size, local: torch.Tensor) -> torch.Tensor | None:
        raise NotImplementedError

    def hear(self, routed: Routed) -> None:
        """Copies it, because kernels and the compiler use these buffers again."""
        ids, weights = [None if part is None else part.clone() for part in (routed.ids, routed.weights)]
        self.routed = Routed(routed.logits.clone(), ids, weights)

    def around(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        def tapped(*args: Any, **kwargs: Any) -> Any:
            args, kwargs = self.before(None, args, kwargs)
            return self.after(None, args, kwargs, entry(*args, **kwargs))

        return tapped

    def before(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
        keys = [key for key in (["hidden_states"] if "hidden_states" in kwargs else given) if is_rows(given[key])]
        kinds = [type(value).__name__ for value in given.values()]
        # A fused norm may hand on a quantized copy beside the rows, which would stay unpinned.
        if not keys or "QuantizedActivation" in kinds:
            self.refuse(f"it takes {', '.join(kinds)}, not a plain tensor of hidden states")
            return args, kwargs
        given[keys[0]] = self.pass_on(given[keys[0]], leaving=False)
        return tuple([given[index] for index in range(len(args))]), {name: given[name] for name in kwargs}

    def after(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any], result: Any) -> Any:
        given = [value for value in (*args, *kwargs.values()) if is_rows(value)]
        # Some of vLLM's recurrent blocks return nothing, and fill their second argument.
        if result is None and len(given) == 2 and given[0].shape == given[1].shape:
            given[1].copy_(self.pass_on(given[1], leaving=True))
            return None
        rows = result[0] if type(result) is tuple else result
        if not is_rows(rows):
            self.refuse(f"it returns {type(rows).__name__}, not a plain tensor of hidden states")
            return result
        self.result = None if torch.compiler.is_compiling() else result
        fresh, self.result = self.pass_on(rows, leaving=True), None
        return (fresh, *result[1:]) if type(result) is tuple else fresh

    def refuse(self, cause: str) -> None:
        if self.context.step:
            self.refusal = cause

    def finish(self) -> dict[str, Any]:
        return {"untapped": self.refusal} if self.refusal else {}

    def pass_on(self, rows: torch.Tensor, leaving: bool) -> torch.Tensor:
        if not torch.compiler.is_compiling():
            return self.cross(rows, leaving)
        # Where the router is compiled too, as on a CPU, what it reported exists only in the compiler's trace.
        routed, self.routed = self.routed, None
        routing = [routed.logits, routed.ids, routed.weights] if routed else [None, None, None]
        fresh: torch.Tensor = torch.ops.goldens.cross(rows, self.number, leaving, routing)
        return fresh

    def cross(self, rows: torch.Tensor, leaving: bool) -> torch.Tensor:
        self.depth += -1 if leaving else 1
        if self.depth != (0 if leaving else 1):
            return rows
        context, local = self.context, rows.flatten(0, -2)
        if not leaving:
            context.trail.mark(self.block.name)
            context.ranks.reduced, self.routed = (), None
        elif self.block.router and self.routed is None:
            self.refuse("its router was not heard")
            return rows
        size, action = context.size_of(local), self.on_output if leaving else self.on_input
        fresh = size and context.guard(self.block.name, action, size, local.to(context.outbox.device))
        if leaving:
            self.routed = None
        return rows if fresh is None else fresh.view(rows.shape).to(rows.device)

    def whole_output(self, size: Size, local: torch.Tensor, real: torch.Tensor | None = None) -> torch.Tensor:
        whole = self.output.whole(local, size, real)
        return whole if self.block.unit == 1 else whole.float() * self.block.unit

    def whole_routing(self, size: Size) -> Routed:
        assert self.routed
        parts, device = (self.routed.logits, self.routed.ids, self.routed.weights), self.context.outbox.device
        logits, ids, weights = (
            None if part is None else self.routing.any_copy(part.to(device), size) for part in parts
        )
        assert logits is not None
        return Routed(logits, ids, weights)


def is_rows(value: Any) -> bool:
    return isinstance(value, torch.Tensor) and value.is_floating_point() and value.dim() >= 2
