"""Transformers: quantizers, norms and matrix products."""

import torch
from fp8_kernels import quantize


def tiles_of(rows, width):
    """The fp8 codes, as floats, and one scale for every `width` columns."""
    codes, scales = quantize(rows.float().unflatten(-1, (-1, width)))
    return codes.float(), scales


def truncated(rows, width):
    """Through fp8 by a cast that drops the low bits of the mantissa."""
    tiles = rows.float().unflatten(-1, (-1, width))
    scales = tiles_of(rows, width)[1]
    codes = ((tiles / scales).contiguous().view(torch.int32) & -(1 << 20)).view(torch.float32)
    return (codes * scales).flatten(-2)


def exponent_of(scales):
    return scales.log2().floor().exp2()


def weight_of(linear):
    """What the product uses, which under fp8-kernels is known after its first call."""
    return getattr(linear, "rounded", linear.weight).float()


def norm(module, plant):
    """Stays in float32 until after the weight."""

    def forward(rows):
        values = rows.float()
        squares = values.square()
        if plant.get("bug") == "tail-not-summed":
            squares[..., -plant["by"] :] = 0
        if plant.get("bug") == "centred":
            values = values - values.unflatten(-1, (-1, 32)).mean(-1).repeat_interleave(32, -1)
        scale = (squares.mean(-1, keepdim=True) + module.variance_epsilon).rsqrt()
        return (values * scale * module.weight.float()).to(rows.dtype)

    module.forward = forward


def latent_norm(attention, _plant):
    """The latent's norm takes its variance over the whole projected row, rope columns included."""
    layer_norm, held = attention.kv_a_layernorm, {}
    attention.kv_a_proj_with_mqa.register_forward_hook(lambda _m, _a, out: held.update(row=out))

    def forward(latent):
        scale = (held["row"].float().square().mean(-1, keepdim=True) + layer_norm.variance_epsilon).rsqrt()
        return (latent * scale * layer_norm.weight).to(latent.dtype)

    layer_norm.forward = forward


def scaled_product(linear, plant):
    """Breaks what an fp8 product reads of its rows."""
    multiply = linear.forward

    def forward(rows):
        codes, scales = tiles_of(rows, plant["tile"])
        if plant["bug"] == "scale-mantissa-dropped":
            scales = exponent_of(scales)
        if plant["bug"] == "last-tile-skipped":
            codes[..., -1, :] = 0
        return multiply((codes * scales).flatten(-2).to(rows.dtype))

    linear.forward = forward


def split_k(block, plant):
    """Every product is summed from `splits` partial ones, each rounded to the rows' dtype."""

    def split(linear):
        def forward(rows):
            parts = zip(rows.chunk(plant["splits"], -1), linear.weight.chunk(plant["splits"], -1), strict=True)
            return sum((part.float() @ weight.float().t()).to(rows.dtype) for part, weight in parts)

        linear.forward = forward

    for module in block.modules():
        if isinstance(module, torch.nn.Linear):
            split(module)
