"""Transformers: fp8 products with block scales, and a norm."""

import torch
from fp8_kernels import rounded


def cast(values, dtype=torch.float8_e4m3fn):
    """Saturates, as a GPU's conversion does."""
    limit = torch.finfo(dtype).max
    return values.clamp(-limit, limit).to(dtype).float()


def block_scales(weight, size):
    """One scale for every `size` by `size` weights. The last blocks may be ragged."""
    return torch.nn.functional.max_pool2d(weight.abs()[None].float(), size, ceil_mode=True)[0].clamp_min(1e-12) / 448


def spread(scales, size, like):
    return scales.repeat_interleave(size, 0).repeat_interleave(size, 1)[: like.shape[0], : like.shape[1]]


def load(weight, plant):
    """The weight as a product reads it. `requantize` rounds it by blocks, where fp8-kernels rounds it by rows."""
    bug, size = plant.get("bug"), plant.get("block", 32)
    written = read = block_scales(weight, size)
    if bug == "ragged-block-scale":
        read = torch.cat([written[:-1], written[-2:-1]])
    if bug == "weight-scales-transposed":
        read = written.t().reshape(written.shape)
    if bug == "shard-scales-merged":
        read = written.amax(0, keepdim=True).expand_as(written)
    written, read = spread(written, size, weight), spread(read, size, weight)
    return cast(weight / written) * read if plant.get("requantize") else rounded(weight) * (read / written)


def through_fp8(rows, plant):
    """`tile` columns share a scale, or else the whole tensor does. `fnuz` is the format of AMD's GPUs."""
    bug, dtype = plant.get("bug"), torch.float8_e4m3fnuz if plant.get("fnuz") else torch.float8_e4m3fn
    tile = plant.get("tile")
    tiles = rows.float().reshape(-1, rows.shape[-1] // tile, tile) if tile else rows.float().reshape(1, 1, -1)
    scales = tiles.abs().amax(-1, keepdim=True).clamp_min(1e-10) / torch.finfo(dtype).max
    if bug == "exponent-to-nearest":
        scales = scales.log2().round().exp2()
    if bug == "scale-from-half-a-tile":
        scales = tiles[..., : tile // 2].abs().amax(-1, keepdim=True).clamp_min(1e-10) / 448
    codes = cast(tiles / scales, dtype)
    if bug == "row-scales-column-major":
        scales = scales.transpose(0, 1).reshape(scales.shape)
    return (codes * scales).reshape(rows.shape)


def products(block, plant):
    """Every projection of the `module`, which may be one projection itself. The indexer's stay wide."""

    def replace(linear):
        weight = load(linear.weight.detach().float(), plant)
        linear.forward = lambda rows: (through_fp8(rows, plant) @ weight.t()).to(rows.dtype)

    for name, module in block.named_modules():
        if isinstance(module, torch.nn.Linear) and "indexer" not in name:
            replace(module)


def norm(module, plant):
    """Sums the squares tile by tile. `eps` stands in for the model's own."""

    def forward(rows):
        squares = rows.float().square().unflatten(-1, (-1, 16)).sum(-1).flip(-1).sum(-1, keepdim=True)
        width = plant.get("paddedWidth", rows.shape[-1])
        scale = (squares / width + plant.get("eps", module.variance_epsilon)).rsqrt()
        return (rows * (scale * module.weight)).to(rows.dtype)

    module.forward = forward
