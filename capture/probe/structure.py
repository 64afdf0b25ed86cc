"""Sorts every module that has weights by what it is built of and what it is called with, whatever its family."""

import inspect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from torch import nn

#: In the order in which a layer runs them.
SITES = ("attn", "mlp", "moe")
#: Of several blocks of one site, the one that is named so is the first.
USUAL = {"self_attn", "attn", "attention", "self_attention", "mlp", "block_sparse_moe", "ffn", "feed_forward", "moe"}
#: What transformers and remote code call the cache of a module that reads earlier tokens.
CACHES = {"past_key_values", "past_key_value", "layer_past", "cache_params", "kv_cache", "state"}
#: Experts that take one of these leave the routing to a module beside them.
ROUTING = {"router_logits", "top_k_index"}
#: In units of the hidden size squared. Smaller pairs of matrices mix residual streams, as in Gemma 3n.
SMALLEST_MLP = 1 / 8


@dataclass
class Part:
    #: Within its layer, if it has one. Weights that a layer holds itself are a part whose module is the layer.
    name: str
    module: nn.Module
    #: A site; `router`, beside its experts; `between` blocks; `loose`, a block's worth of weights in no block; or
    #: `outside` the language model.
    kind: str
    #: Its layer, or else the model.
    holder: nn.Module
    layer: int | None = None
    #: Set from the second block of its site in a layer on.
    nth: int | None = None

    def describe(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if isinstance(value, int | str)}


def find_parts(model: nn.Module, config: Any, names: dict[str, str]) -> list[Part]:
    """`names` are the user's. Other pipeline stages' layers are empty, and give nothing."""
    layers = find_layers(model, config.num_hidden_layers, names)
    inner = [
        part
        for index, layer in enumerate(layers.children())
        for part in layer_parts(layer, index, config.hidden_size, names)
    ]
    decoder = next((name for name, module in model.named_modules() if layers in module.children()), "")
    outer = [
        Part(name, module, "between" if name.rpartition(".")[0] == decoder or is_head(module) else "outside", model)
        for name, module in children_around(model, {layers})
        if module is not layers
    ]
    return inner + outer


def find_layers(model: nn.Module, count: int, names: dict[str, str]) -> nn.Module:
    """The list of decoder layers. A vision tower can be as deep, but keeps no cache."""
    if "layers" in names:
        return model.get_submodule(names["layers"])
    return max(
        (module for module in model.modules() if isinstance(module, nn.ModuleList)),
        key=lambda layers: (mixes_tokens(layers), len(layers) == count, len(list(layers.modules()))),
        default=nn.ModuleList(),
    )


def layer_parts(layer: nn.Module, index: int, hidden: int, names: dict[str, str]) -> list[Part]:
    held = dict(layer.named_modules())
    named = {held[name]: kind for kind, name in names.items() if kind != "layers" and name in held}
    parts = []
    for name, module in children_around(layer, set(named)):
        kind, size = site_of(module), sum(map(matrix_size, module.modules()))
        if module in named:
            kind = "moe" if kind == "moe" else named[module]
        elif kind is None:
            kind = "loose" if "mlp" not in names and size >= hidden**2 else "between"
        elif kind == "mlp" and size < SMALLEST_MLP * hidden**2:
            kind = "between"
        parts.append(Part(name, module, kind, layer, index))
    if any(part.kind == "moe" and ROUTING & parameters_of(part.module) for part in parts):
        for part in parts:
            part.kind = "router" if part.name in ("router", "gate") else part.kind
    # Engines build a layer's modules in different orders, but name them after the same checkpoint.
    seen: Counter[str] = Counter()
    for part in sorted(
        (part for part in parts if part.kind in SITES), key=lambda part: (part.name not in USUAL, part.name)
    ):
        seen[part.kind] += 1
        part.nth = seen[part.kind] if seen[part.kind] > 1 else None
    if own := own_weights(layer):
        parts.append(Part(", ".join(own), layer, "between", layer, index))
    return sorted(parts, key=lambda part: (part.nth or 1, (*SITES, part.kind).index(part.kind)))


def children_around(parent: nn.Module, wanted: set[nn.Module], prefix: str = "") -> Iterator[tuple[str, nn.Module]]:
    """The children that have weights. Lists, and whatever holds a wanted module, give their own children instead."""
    for name, child in parent.named_children():
        is_list = isinstance(child, nn.ModuleList | nn.ModuleDict)
        if child not in wanted and (is_list or not wanted.isdisjoint(child.modules())):
            yield from children_around(child, wanted, f"{prefix}{name}.")
            yield from ((f"{prefix}{name}.{weight}", child) for weight in own_weights(child))
        elif child in wanted or any(map(own_weights, child.modules())):
            yield prefix + name, child


def site_of(module: nn.Module) -> str | None:
    if mixes_tokens(module) or any(isinstance(part, nn.Conv1d) for part in module.modules()):
        return "attn"
    if any(map(holds_experts, module.modules())):
        return "moe"
    return "mlp" if sum(matrix_size(part) > 0 for part in module.modules()) > 1 else None


def mixes_tokens(module: nn.Module) -> bool:
    """In vLLM, attention and recurrent modules alike name a backend."""
    return any(hasattr(part, "get_attn_backend") or CACHES & parameters_of(part) for part in module.modules())


def holds_experts(module: nn.Module) -> bool:
    stacks = (weight for weight in module.parameters(recurse=False) if weight.dim() == 3 and min(weight.shape) > 1)
    return next(stacks, None) is not None or not {"experts", "routed_experts"}.isdisjoint(module._modules)


def matrix_size(module: nn.Module) -> int:
    """Of a linear layer, or 0. Its own attributes tell, since kernels pack, split and drop the weight."""
    for rows, columns in (("in_features", "out_features"), ("input_size", "output_size"), ("nx", "nf")):
        if hasattr(module, rows) and hasattr(module, columns):
            return int(getattr(module, rows) * getattr(module, columns))
    return 0


def is_head(module: nn.Module) -> bool:
    """The embedding or the logits' projection, which may lie above the decoder."""
    return isinstance(module, nn.Linear) or hasattr(module, "num_embeddings")


def own_weights(module: nn.Module) -> list[str]:
    """A buffer that no checkpoint holds, such as a table of rotations, is no weight."""
    held = {**module._parameters, **module._buffers}
    return [name for name in held if held[name] is not None and name not in module._non_persistent_buffers_set]


def parameters_of(module: nn.Module, method: str = "forward") -> set[str]:
    """Asks the class, since taps replace the instance's methods."""
    return set(inspect.signature(getattr(type(module), method)).parameters)


def find_with(block: nn.Module, *attributes: str) -> Any:
    """The first module, at any depth, that has all these attributes."""
    return next((module for module in block.modules() if all(hasattr(module, name) for name in attributes)), None)
