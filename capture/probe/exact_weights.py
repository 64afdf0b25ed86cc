"""The values that a checkpoint's weights stand for, in float32."""

from typing import Any

import torch
from safetensors import safe_open

from .checkpoint import Checkpoint, layer_of
from .wire import ProbeError

FORMATS = {
    *("dense", "float-quantized", "int-quantized", "naive-quantized", "pack-quantized", "mixed-precision"),
    *("nvfp4-pack-quantized", "mxfp4-pack-quantized", "mxfp8-quantized"),
}
#: What a quantised weight's name is followed by in the names of its parts.
PARTS = ("_scale_inv", "_global_scale", "_scale", "_zero_point", "_shape", "_g_idx")
E2M1 = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])


class ExactWeights:
    def __init__(self, checkpoint: Checkpoint, quantization: dict[str, Any]) -> None:
        self.checkpoint = checkpoint
        self.method = quantization.get("quant_method")
        groups = list(quantization.get("config_groups", {}).values())
        if refused := unreadable(quantization, groups):
            raise ProbeError(
                f"a reference cannot read weights in {refused}. It reads plain, fp8 and compressed-tensors checkpoints."
            )
        schemes = [group.get("weights") or {} for group in groups]
        #: How many rows, and how many columns, may share a scale.
        self.tiles = [
            quantization.get("weight_block_size") or [1, 1],
            *(scheme.get("block_structure") or [1, scheme.get("group_size") or 1] for scheme in schemes),
        ]
        self.bits = sorted({scheme["num_bits"] for scheme in schemes if scheme})
        weights = {name.removesuffix("_packed") for name in checkpoint.files}
        self.names = weights - {name + part for name in weights for part in PARTS}

    def stored(self, *names: str) -> torch.Tensor | None:
        """The first of these that the checkpoint has. Its file is closed again, which frees the pages read."""
        name = next((name for name in names if name in self.checkpoint.files), None)
        if name is None:
            return None
        with safe_open(self.checkpoint.folder / self.checkpoint.files[name], "pt") as file:
            tensor: torch.Tensor = file.get_tensor(name)
        return tensor

    def scale(self, name: str) -> torch.Tensor | None:
        scale = self.stored(f"{name}_scale_inv", f"{name}_scale")
        if scale is None:
            return None
        # A byte holds an exponent alone.
        scale = torch.exp2(scale.float() - 127) if scale.dtype == torch.uint8 else scale.float()
        overall = self.stored(f"{name}_global_scale")
        return scale if overall is None else scale / overall.float()

    def binary_scales(self) -> set[int | None]:
        """The layers whose scales are powers of two. An engine that wants such scales need not round them anew."""
        scaled = (name for name in sorted(self.names) if any(name + part in self.checkpoint.files for part in PARTS))
        scales = {layer: self.scale(name) for layer, name in {layer_of(name): name for name in scaled}.items()}
        return {layer for layer, own in scales.items() if own is not None and (own.frexp().mantissa == 0.5).all()}

    def read(self, name: str) -> torch.Tensor:
        codes, scale = self.stored(name, f"{name}_packed"), self.scale(name)
        assert codes is not None
        if scale is None and codes.element_size() > 1 and name in self.checkpoint.files:
            return codes.float() if codes.is_floating_point() else codes
        if scale is None or not (self.method == "compressed-tensors" or (self.method and codes.is_floating_point())):
            kind = str(codes.dtype).removeprefix("torch.")
            raise ProbeError(f"a reference cannot read {name}: its {kind} values have no scales that it knows")
        zero, shape = self.stored(f"{name}_zero_point"), self.stored(f"{name}_shape")
        if codes.dtype == torch.uint8:
            codes = E2M1[torch.stack([codes & 15, codes >> 4], -1).flatten(-2).long()]
        elif shape is not None and codes.dtype == torch.int32:
            rows, columns = shape.tolist()[-2:]
            bits = self.bits_of(name, codes.shape[-1], columns)
            codes = unpack_integers(codes, bits)[..., :columns]
            if zero is not None and zero.dtype == torch.int32:
                zero = unpack_integers(zero.mT, bits).mT[..., :rows, :]
        values, order = codes.to(torch.float32, copy=True), self.stored(f"{name}_g_idx")
        if zero is not None:
            values -= self.spread(name, zero.float(), values.shape, order)
        return values.mul_(self.spread(name, scale, values.shape, order))

    def bits_of(self, name: str, words: int, columns: int) -> int:
        fitting = [bits for bits in self.bits if 32 % bits == 0 and -(-columns * bits // 32) == words]
        if len(fitting) != 1:
            raise ProbeError(f"a reference cannot read {name}: {words} words a row do not hold its {columns} values")
        return int(fitting[0])

    def spread(self, name: str, scales: torch.Tensor, shape: torch.Size, order: torch.Tensor | None) -> torch.Tensor:
        """Scales that broadcast to a weight's shape. The last tile of a row or a column may be cut short."""
        if scales.numel() == 1:
            return scales.reshape(())
        scales = scales.reshape(*scales.shape, *[1] * (len(shape) - scales.dim()))
        if order is not None and order.min() >= 0:
            return scales[..., order.long()]
        for axis in (-2, -1):
            size, count = shape[axis], scales.shape[axis]
            if count not in (1, size):
                fitting = {tile[axis] for tile in self.tiles if -(-size // tile[axis]) == count}
                if len(fitting) != 1:
                    raise ProbeError(f"a reference cannot read {name}: its config gives no tile that fits its scales")
                scales = scales.index_select(axis, torch.arange(size) // fitting.pop())
        return scales


def unreadable(quantization: dict[str, Any], groups: list[dict[str, Any]]) -> str | None:
    """The name of a format whose values this does not know."""
    method = quantization.get("quant_method")
    if not quantization or method == "fp8":
        return None
    if method != "compressed-tensors":
        return str(method or quantization.get("quant_algo") or "a format with no name")
    if quantization.get("transform_config"):
        return "compressed-tensors with rotations (transform_config)"
    formats = {part.get("format") for part in (quantization, quantization.get("sparsity_config") or {}, *groups)}
    return next((f"compressed-tensors' {name}" for name in formats - FORMATS - {None}), None)


def unpack_integers(words: torch.Tensor, bits: int) -> torch.Tensor:
    """Each word holds its first value in its lowest bits, and every value is stored with half the range added."""
    shifts = torch.arange(0, 32, bits, dtype=torch.int32)
    values: torch.Tensor = ((words[..., None] >> shifts) & (2**bits - 1)).flatten(-2) - 2 ** (bits - 1)
    return values
