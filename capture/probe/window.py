"""A model of which only some layers are built. They keep their true numbers, and the others do nothing."""

from collections.abc import Collection, Iterable
from typing import Any

from torch import nn

from .checkpoint import find_checkpoint


def open_window(model: str, arguments: dict[str, Any], window: dict[str, Any]) -> tuple[list[int], str]:
    """The layers to build, and where to load them from. The `earlier` ones come too, if the checkpoint has them."""
    checkpoint, layers = find_checkpoint(model, arguments), window["layers"]
    from_start = list(range(layers[-1] + 1))
    if window["earlier"] and not (checkpoint and checkpoint.lack(from_start)):
        layers = from_start
    return layers, checkpoint.view(layers) if checkpoint else model


def bridge_gaps(layers: Iterable[nn.Module], loaded: Collection[int]) -> None:
    """An absent layer behind a loaded one returns that one's result again, in whatever form the model expects it."""
    results: list[Any] = [None]
    before: nn.Module | None = None
    for index, layer in enumerate(layers):
        if index in loaded:
            before = layer
            layer.register_forward_hook(lambda _layer, _args, result: results.__setitem__(0, result))
        elif before is not None:
            # A model's loop may ask each layer how its result is laid out.
            vars(layer).update({name: value for name, value in vars(before).items() if name not in vars(layer)})
            vars(layer)["forward"] = lambda *_, **__: results[0]
