"""Makes transformers load only some layers."""

from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

import torch
from torch import nn
from transformers import Cache, DynamicCache, modeling_utils

from .patch import watch
from .structure import find_layers
from .window import bridge_gaps
from .wire import ProbeError


def load_window(load: Callable[[], Any], count: int, names: dict[str, str], loaded: list[int], step: Any) -> Any:
    """`load` builds a model and reads its weights. `step` runs tokens through a model, with a cache."""
    absent = set(range(count)) - set(loaded)

    def empty_absent(_conversions: Any, model: nn.Module, *_: Any, **__: Any) -> None:
        for index, layer in enumerate(find_layers(model, count, names).children()):
            if index in absent:
                empty(layer)

    with ExitStack() as stack:
        # This is asked for between building a model with no weights and reading them.
        watch(stack, modeling_utils, "get_model_conversion_mapping", empty_absent)
        model = load()
    layers = list(find_layers(model, count, names).children())
    bridge_gaps(layers, loaded)
    for index in absent:
        layers[index].register_forward_pre_hook(cache_filler(index), with_kwargs=True)
    # Layers return their rows alone or first in a tuple, and only the model's loop knows which.
    for extras in (None, 0, 1, 2):
        for layer in layers[: loaded[0]]:
            vars(layer)["forward"] = lambda *args, extras=extras, **kwargs: handed_on(rows_in(args, kwargs), extras)
        if reaches(layers[loaded[0]], lambda: step(model, [0], DynamicCache(config=model.config))):
            return model
    raise ProbeError(f"{type(model).__name__} does not run without the layers before layer {loaded[0]}")


def empty(layer: nn.Module) -> None:
    """It keeps its class and its settings, which the model's loop may read."""
    for held in (layer._modules, layer._parameters, layer._buffers):
        held.clear()
    vars(layer)["_is_hf_initialized"] = True


def rows_in(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return args[0] if args else kwargs["hidden_states"]


def handed_on(rows: torch.Tensor, extras: int | None) -> Any:
    return rows if extras is None else (rows, *[None] * extras)


def cache_filler(index: int) -> Callable[..., None]:
    """Positions and masks follow from the length of the first layer's cache, so an absent layer's must grow too."""

    def fill(_layer: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for cache in (value for value in (*args, *kwargs.values()) if isinstance(value, Cache)):
            if index < len(cache.layers) and hasattr(cache.layers[index], "get_seq_length"):
                rows = rows_in(args, kwargs)
                blank = rows.new_zeros(1, 1, rows.shape[1], 1)
                cache.layers[index].update(blank, blank)

    return fill


def reaches(layer: nn.Module, run: Callable[[], Any]) -> bool:
    """Whether a step of one token brings this layer its rows."""
    seen: list[Any] = []
    note = layer.register_forward_pre_hook(lambda _, *given: seen.append(rows_in(*given)), with_kwargs=True)
    with note, suppress(Exception), torch.inference_mode():
        run()
    return any(isinstance(rows, torch.Tensor) and rows.dim() > 2 for rows in seen)
