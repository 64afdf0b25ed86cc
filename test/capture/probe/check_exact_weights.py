"""Prints, for each format, how far the probe's reading of a weight is from the value that its writer meant."""

import json
import tempfile
from pathlib import Path

import torch
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
from compressed_tensors.quantization.lifecycle.forward import fake_quantize
from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam
from safetensors.torch import save_file

from capture.probe.checkpoint import Checkpoint
from capture.probe.exact_weights import ExactWeights
from capture.probe.wire import ProbeError

torch.manual_seed(0)
WEIGHT = torch.randn(96, 256) * torch.rand(96, 1)
FP8, INT4 = dict(type="float", num_bits=8), dict(type="int", num_bits=4, strategy="group", group_size=64)
FP4 = dict(type="float", num_bits=4)
SCHEMES = {
    "fp8 by tensor": ("float-quantized", dict(**FP8, strategy="tensor")),
    "fp8 by block": ("float-quantized", dict(**FP8, strategy="block", block_structure=[32, 128])),
    "int8 by channel": ("int-quantized", dict(type="int", num_bits=8, strategy="channel")),
    "int8 packed": ("pack-quantized", dict(type="int", num_bits=8, strategy="channel")),
    "int4": ("pack-quantized", INT4),
    "int4 with zero points": ("pack-quantized", dict(**INT4, symmetric=False)),
    "nvfp4": (
        "nvfp4-pack-quantized",
        dict(**FP4, strategy="tensor_group", group_size=16, scale_dtype=torch.float8_e4m3fn),
    ),
    "mxfp4": ("mxfp4-pack-quantized", dict(**FP4, strategy="group", group_size=32, scale_dtype=torch.uint8)),
}


def read(tensors, quantization):
    with tempfile.TemporaryDirectory() as folder:
        save_file(
            {f"proj.{name}": own.contiguous() for name, own in tensors.items()}, Path(folder, "model.safetensors")
        )
        weights = ExactWeights(Checkpoint(folder, {}), quantization)
        assert weights.names == {"proj.weight"}
        return weights.read("proj.weight")


def compressed(format, settings):
    """The library that writes such checkpoints makes the tensors, and says what they stand for."""
    arguments = QuantizationArgs(**settings)
    rows, columns = arguments.block_structure or (1, arguments.group_size or 256)
    rows = 96 if arguments.strategy == "tensor" else rows
    tiles = WEIGHT.view(96 // rows, rows, 256 // columns, columns)
    overall = generate_gparam(WEIGHT.min(), WEIGHT.max()) if arguments.strategy == "tensor_group" else None
    scale, zero = calculate_qparams(tiles.amin((1, 3)), tiles.amax((1, 3)), arguments, overall)
    given = dict(weight=WEIGHT, weight_scale=scale, weight_zero_point=zero, weight_global_scale=overall)
    scheme = QuantizationScheme(targets=["Linear"], weights=arguments)
    tensors = BaseCompressor.get_value_from_registry(format).compress(
        {k: v for k, v in given.items() if v is not None}, scheme
    )
    groups = {"group_0": json.loads(scheme.model_dump_json())}
    config = dict(quant_method="compressed-tensors", format=format, config_groups=groups)
    return read(tensors, config), fake_quantize(WEIGHT, scale, zero, arguments, global_scale=overall)


def block_fp8():
    """As in DeepSeek's and GLM's 576 rows, the last block is cut short."""
    codes, scales = (WEIGHT * 50).to(torch.float8_e4m3fn), torch.rand(2, 4)
    meant = torch.tensor(
        [[codes[y, x].item() * scales[y // 64, x // 64].item() for x in range(256)] for y in range(96)]
    )
    return read(
        dict(weight=codes, weight_scale_inv=scales), dict(quant_method="fp8", weight_block_size=[64, 64])
    ), meant


def refusal(tensors, quantization):
    try:
        read(tensors, quantization)
    except ProbeError as error:
        return str(error)


pairs = {"block fp8": block_fp8(), **{name: compressed(*how) for name, how in SCHEMES.items()}}
codes = WEIGHT.to(torch.float8_e4m3fn)
refusals = [
    refusal(dict(weight=WEIGHT), dict(quant_method="awq")),
    refusal(dict(weight=WEIGHT), dict(quant_method="compressed-tensors", format="marlin-24")),
    refusal(dict(weight=WEIGHT), dict(quant_method="compressed-tensors", transform_config={"config_groups": {}})),
    refusal(dict(weight=codes), {}),
    refusal(dict(weight=codes, weight_scale_inv=torch.ones(2, 4)), dict(quant_method="fp8")),
    refusal(dict(weight=codes.view(torch.int8), weight_scale=torch.ones(1)), dict(quant_method="fp8")),
]
errors = {name: float((ours - meant).abs().max()) for name, (ours, meant) in pairs.items()}
print(json.dumps({"errors": errors, "refusals": refusals}))
