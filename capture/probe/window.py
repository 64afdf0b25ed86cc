"""A model of which only some layers are built. They keep their true numbers, and the others do nothing."""

import os
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from torch import nn

from .checkpoint import Checkpoint
from .vllm_early import reaches_workers

#: The ways of loading that read a folder of safetensors.
READS_FOLDER = ("auto", "hf", "safetensors", "fastsafetensors")


@dataclass
class Window:
    layers: list[int]
    #: Where to load the weights from.
    folder: str


def open_window(model: str, arguments: dict[str, Any], layers: list[int], earlier: bool) -> Window:
    """With `earlier`, the layers before the last are loaded too, if the checkpoint has them."""
    # Others are a GGUF file, a bucket, or a model on ModelScope.
    is_on_hub = not (Path(model).exists() or ":" in model or os.environ.get("VLLM_USE_MODELSCOPE"))
    is_folder = arguments.get("load_format", "auto") in READS_FOLDER and (is_on_hub or Path(model).is_dir())
    checkpoint = Checkpoint(model, arguments) if is_folder else None
    from_start = list(range(layers[-1] + 1))
    if not checkpoint or not checkpoint.files:
        return Window(from_start if earlier else layers, model)
    if earlier and not checkpoint.lack(from_start):
        layers = from_start
    return Window(layers, checkpoint.view(layers))


def vllm_setup(model: str, arguments: dict[str, Any], window: dict[str, Any] | None) -> dict[str, dict[str, Any]]:
    """For `run_early`. Where pipeline stages meet is part of what a replay tests, so they keep all their layers."""
    if not window or not reaches_workers(arguments) or arguments.get("pipeline_parallel_size", 1) > 1:
        return {}
    return {"vllm_window": vars(open_window(model, arguments, **window))}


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
