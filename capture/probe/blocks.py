"""A block, as the taps see it."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from .inside_source import Source
from .router import Router
from .structure import SITES, Part


@dataclass
class Block:
    layer: int
    site: str
    module: nn.Module
    #: Its decoder layer.
    parent: nn.Module
    router: Router | None = None
    #: For sparse attention: from the block's result, the positions that each row attended to.
    selection: Callable[[Any], torch.Tensor] | None = None
    #: For MLA: opens the way to its kernel and its cache, or says why it cannot.
    inside: Callable[[], Source] | None = None
    #: What its output is multiplied by to be in the model's usual units.
    unit: float = 1.0
    #: The methods through which its layer may call it.
    entries: tuple[str, ...] = ("forward",)
    #: A router that lies beside the module and is called before it. It is pinned to the same rows.
    sibling: nn.Module | None = None
    #: The parts of its layer that lie between blocks.
    between: list[Part] = field(default_factory=list)
    facts: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.facts |= scale_facts(self.module)
        if self.router:
            self.facts |= {"experts": self.router.experts, "routing": self.router.source}
        if self.inside:
            self.facts["mla"] = True
        self.name = f"layer {self.layer} {self.site}{self.facts.get('nth', '')}"


def make_blocks(parts: list[Part], details: Callable[[Part, nn.Module | None], dict[str, Any]]) -> list[Block]:
    """`details` gives the fields that depend on the engine, from a part and the router beside it."""
    blocks: list[Block] = []
    for part in parts:
        if part.kind not in SITES or part.layer is None:
            continue
        others = [other for other in parts if other.layer == part.layer]
        sibling = next((other.module for other in others if other.kind == "router" and part.kind == "moe"), None)
        between = [other for other in others if other.kind == "between"]
        fields = details(part, sibling)
        fields["facts"] = fields.get("facts", {}) | ({"nth": part.nth} if part.nth else {})
        blocks.append(
            Block(part.layer, part.kind, part.module, part.holder, sibling=sibling, between=between, **fields)
        )
    return blocks


def scale_facts(module: nn.Module) -> dict[str, Any]:
    """Which weights have scales that are powers of two. DeepGEMM rounds those it serves anew to make them so."""
    binary, plain = False, set()
    for name, value in module.named_parameters():
        if "weight_scale" not in name or not value.numel():
            continue
        own = value.data
        # Integers and single bytes hold exponents alone.
        if own.element_size() == 1 or not own.is_floating_point() or (own.float().frexp().mantissa == 0.5).all():
            binary = True
        else:
            # Ranks hold different experts, and kernels have their own names for a scale.
            plain.add(re.sub(r"\.\d+(?=\.)|[._]?weight_scale.*", "", name))
    return {"binaryScales": True, "plainScales": sorted(plain)} if binary else {}
