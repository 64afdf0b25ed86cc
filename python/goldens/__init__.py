"""Loads exports as torch tensors, and asserts on kernels and runs. Every verdict is the `goldens` command's."""

from .asserts import Mismatch, assert_output, assert_outputs, assert_run
from .block import Block, Paged
from .command import GoldensError
from .exports import export, load, load_all

__all__ = [
    "Block",
    "GoldensError",
    "Mismatch",
    "Paged",
    "assert_output",
    "assert_outputs",
    "assert_run",
    "export",
    "load",
    "load_all",
]
