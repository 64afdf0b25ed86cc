"""Runs a transformers model's projections in fp8, with a scale per row: as real fp8 products on a GPU."""

import types

import torch


def quantize(rows):
    scale = rows.float().abs().amax(-1, keepdim=True).clamp_min(1e-12) / 448
    return (rows / scale).to(torch.float8_e4m3fn), scale


def multiply(linear, rows):
    (values, scales), (weights, weight_scales) = quantize(rows.flatten(0, -2)), quantize(linear.weight)
    if rows.is_cuda:
        product = torch._scaled_mm(values, weights.t(), scales, weight_scales.t(), out_dtype=torch.bfloat16)
    else:
        product = ((values.float() * scales) @ (weights.float() * weight_scales).t()).bfloat16()
    return product.unflatten(0, rows.shape[:-1])


def adopt(model, layers):
    model.config.quantization_config = types.SimpleNamespace(quant_method="fp8")
    for name, module in layers.named_modules():
        if isinstance(module, torch.nn.Linear) and "indexer" not in name:
            module.forward = types.MethodType(multiply, module)
