"""Runs a transformers model's projections in fp8. With a scale per row, they are real fp8 products on a GPU.

`group` gives activations a scale for every so many columns, and `binary` makes their scales powers of two. `weights`,
`activations` and `declared` can each be false. `cache` rounds what attention caches too.
"""

import types

import torch

CACHED = ("k_proj", "v_proj", "kv_a_layernorm")


def quantize(rows, binary=False):
    scale = rows.float().abs().amax(-1, keepdim=True).clamp_min(1e-12) / 448
    scale = scale.log2().ceil().exp2() if binary else scale
    return (rows / scale).to(torch.float8_e4m3fn), scale


def rounded(rows, group=None, binary=False):
    values, scales = quantize(
        rows.unflatten(-1, (-1, group if group and rows.shape[-1] % group == 0 else rows.shape[-1])), binary
    )
    return (values.float() * scales).flatten(-2)


def adopt(model, layers, scheme):
    group, binary = scheme.get("group"), scheme.get("binary", False)
    on_weights, on_rows = scheme.get("weights", True), scheme.get("activations", True)

    def multiply(linear, rows):
        if rows.is_cuda and len(scheme) == 1:
            (values, scales), (weights, weight_scales) = quantize(rows.flatten(0, -2)), quantize(linear.weight)
            product = torch._scaled_mm(values, weights.t(), scales, weight_scales.t(), out_dtype=torch.bfloat16)
            return product.unflatten(0, rows.shape[:-1])
        if not hasattr(linear, "rounded"):
            linear.rounded = rounded(linear.weight) if on_weights else linear.weight.float()
        return ((rounded(rows, group, binary) if on_rows else rows.float()) @ linear.rounded.t()).to(rows.dtype)

    def round_rows(_module, args):
        return (rounded(args[0], group, binary).to(args[0].dtype), *args[1:])

    if scheme.get("declared", True):
        model.config.quantization_config = types.SimpleNamespace(quant_method="fp8")
    for name, module in layers.named_modules():
        if "indexer" in name:
            continue
        if isinstance(module, torch.nn.Linear) and on_weights | on_rows:
            module.forward = types.MethodType(multiply, module)
        if name.endswith(".experts") and on_rows and group:
            module.register_forward_pre_hook(round_rows)
        if name.endswith(CACHED) and scheme.get("cache"):
            module.register_forward_hook(lambda _m, _a, out: rounded(out, group, binary).to(out.dtype))
