"""Assertions that hold only where `goldens compare` says `pass`."""

import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors.torch import save_file

from .block import Block
from .command import GoldensError, StrPath, run_goldens

#: pytest leaves this module's frames out of a failure.
__tracebackhide__ = True

#: A block's output, or tensors by name, such as `output` with `topk_ids`, or `kernel_output`.
Output = torch.Tensor | Mapping[str, torch.Tensor]


class Mismatch(AssertionError):
    """The verdict is `fail` or `inconclusive`. The message is the report, and `result` is its JSON."""

    def __init__(self, report: str, result: dict[str, Any]) -> None:
        super().__init__(report, result)
        self.result = result
        self.verdict: str = result["verdict"]

    def __str__(self) -> str:
        return f"\n{self.args[0]}"


def assert_run(golden: StrPath, candidate: StrPath, *, flags: Sequence[str] = ()) -> dict[str, Any]:
    """Returns the result's JSON. `flags` go to `goldens compare`."""
    with TemporaryDirectory(prefix="goldens-") as folder:
        path = Path(folder, "result.json")
        report = run_goldens("compare", *flags, "--json", path, "--", golden, candidate)
        if not path.exists():
            raise GoldensError(f"the command gave no verdict. It printed:\n{report}")
        result: dict[str, Any] = json.loads(path.read_bytes())
    if result["verdict"] != "pass":
        raise Mismatch(report, result)
    # A passing test prints nothing, and a waiver has to stay in sight.
    if result.get("waivers"):
        warnings.warn(report, stacklevel=2)
    return result


def assert_output(block: Block, output: Output, *, flags: Sequence[str] = ()) -> dict[str, Any]:
    """Judges what a kernel made of a block, on any device."""
    return assert_outputs({block: output}, flags=flags)


def assert_outputs(outputs: Mapping[Block, Output], *, flags: Sequence[str] = ()) -> dict[str, Any]:
    """Judges the blocks of one export together."""
    paths = {block.path for block in outputs}
    if len(paths) != 1:
        raise GoldensError(f"the blocks must come from one export, not {len(paths)}")
    # Copied, since safetensors refuses views and tensors that share memory.
    tensors = {
        block.prefix + name: tensor.detach().to("cpu", copy=True).contiguous()
        for block, output in outputs.items()
        for name, tensor in (output if isinstance(output, Mapping) else {"output": output}).items()
    }
    with TemporaryDirectory(prefix="goldens-") as folder:
        path = Path(folder, "kernel.safetensors")
        save_file(tensors, path)
        return assert_run(paths.pop(), path, flags=flags)
