"""Prints what the probe records of MoE blocks in which no experts, the shared one, and all have binary scales."""

import json

import torch
from torch import nn

from capture.probe.blocks import scale_facts


def scaled(name, scale):
    return nn.ParameterDict({name: torch.full((2, 2), float(scale))})


def moe(shared, routed):
    experts = nn.ModuleList(scaled("w2_weight_scale_inv", routed) for _ in range(2))
    return nn.ModuleDict({"shared": scaled("weight_scale", shared), "experts": experts})


print(json.dumps([scale_facts(moe(*scales)) for scales in [(0.3, 0.3), (0.25, 0.3), (0.25, 0.5)]]))
