"""Finds a model's attention and feed-forward blocks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from .inside_source import Source
from .router import Router

NAMES = {
    "attn": ("self_attn", "attn", "attention", "self_attention"),
    "mlp": ("mlp", "block_sparse_moe", "ffn", "feed_forward", "moe"),
}


@dataclass
class Block:
    layer: int
    site: str
    module: nn.Module
    router: Router | None = None
    #: For sparse attention: from the block's result, the positions that each row attended to.
    selection: Callable[[Any], torch.Tensor] | None = None
    #: For MLA: opens the way to its kernel and its cache, or says why it cannot.
    inside: Callable[[], Source] | None = None
    #: What its output is multiplied by to be in the model's usual units.
    unit: float = 1.0
    facts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if has_binary_scales(self.module):
            self.facts["binaryScales"] = True
        if self.router:
            self.site = "moe"
            self.facts |= {"experts": self.router.experts, "routing": self.router.source}
        self.name = f"layer {self.layer} {self.site}"


def find_modules(model: nn.Module, count: int, names: dict[str, str]) -> list[tuple[int, str, nn.Module]]:
    """Layer, kind (`attn` or `mlp`) and module. Other pipeline stages' layers are empty, and give nothing."""
    if "layers" in names:
        lists = [model.get_submodule(names["layers"])]
    else:
        lists = [module for module in model.modules() if isinstance(module, nn.ModuleList) and len(module) == count]
        # A vision tower can be as deep as the language model, which comes after it.
        lists.reverse()
    for layers in lists:
        found = [
            (index, kind, module)
            for index, layer in enumerate(layers.children())
            for kind in NAMES
            if (module := find_child(layer, kind, names.get(kind))) is not None
        ]
        if found:
            return found
    return []


def find_child(layer: nn.Module, kind: str, given: str | None) -> nn.Module | None:
    if given:
        return dict(layer.named_modules()).get(given)
    children = dict(layer.named_children())
    named = [children[name] for name in NAMES[kind] if name in children]
    if not named and kind == "attn":
        named = [child for child in children.values() if find_with(child, "impl", "layer_name") is not None]
    return named[0] if named else None


def find_with(block: nn.Module, *attributes: str) -> Any:
    """The first module, at any depth, that has all these attributes."""
    return next((module for module in block.modules() if all(hasattr(module, name) for name in attributes)), None)


def has_binary_scales(module: nn.Module) -> bool:
    """Whether any weights' scales are all powers of two. DeepGEMM rounds fp8 weights anew to make them so."""
    scales = (value.data for name, value in module.named_parameters() if "weight_scale" in name and value.numel())
    # Integers and single bytes hold exponents alone.
    return any(
        own.element_size() == 1 or not own.is_floating_point() or bool((own.float().frexp().mantissa == 0.5).all())
        for own in scales
    )
