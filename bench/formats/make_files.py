"""Writes one case of the formats benchmark as torch and numpy do: make_files.py CASE FOLDER. The sides are 0 and 1."""

import io
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save as to_safetensors

WIDTH = 6144
Tensors = dict[str, torch.Tensor]


def rows(count: int, side: int, width: int = WIDTH) -> torch.Tensor:
    """Side 1 differs from side 0 by about one rounding of bf16."""
    torch.manual_seed(count)
    block = torch.randn(min(count, 1021), width)
    block += side * 1e-3 * torch.randn_like(block)
    return block.bfloat16().repeat(-(-count // len(block)), 1)[:count].clone()


def half_gigabyte(side: int, dtype: torch.dtype) -> torch.Tensor:
    count = 2**29 // WIDTH // dtype.itemsize
    return rows(count, side).to(dtype) if dtype.is_floating_point else (8 * rows(count, 0)).to(dtype)


def saved(save: Callable[[io.BytesIO], None]) -> bytes:
    file = io.BytesIO()
    save(file)
    return file.getvalue()


def arrays(tensors: Tensors) -> dict[str, Any]:
    return {key: (value.half() if value.is_floating_point() else value).numpy() for key, value in tensors.items()}


ENCODERS: dict[str, Callable[[Tensors], bytes]] = {
    "pt": lambda tensors: saved(lambda file: torch.save(tensors, file)),
    "legacy.pt": lambda tensors: saved(lambda file: torch.save(tensors, file, _use_new_zipfile_serialization=False)),
    "safetensors": to_safetensors,
    "npz": lambda tensors: saved(lambda file: np.savez(file, **arrays(tensors))),
    "deflated.npz": lambda tensors: saved(lambda file: np.savez_compressed(file, **arrays(tensors))),
    "npy": lambda tensors: saved(lambda file: np.save(file, arrays(tensors)["out"])),
}

VIEWS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "transposed": lambda matrix: matrix.T.contiguous().T,
    "sliced": lambda matrix: matrix[:, : WIDTH * 3 // 4],
    "every-other": lambda matrix: matrix[:, ::2],
    "heads-first": lambda matrix: matrix.view(-1, 48, 128).transpose(0, 1).contiguous().transpose(0, 1),
}


def write_large(folder: Path, side: int, form: str) -> None:
    if form in VIEWS:
        torch.save({"out": VIEWS[form](half_gigabyte(side, torch.bfloat16))}, folder / "large.pt")
    elif form in ("fortran", "big-endian"):
        array = half_gigabyte(side, torch.float32).numpy()
        np.save(folder / "large.npy", np.asfortranarray(array) if form == "fortran" else array.astype(">f4"))
    elif form in ENCODERS:
        (folder / f"large.{form}").write_bytes(ENCODERS[form]({"out": half_gigabyte(side, torch.bfloat16)}))
    else:
        torch.save({"out": half_gigabyte(side, getattr(torch, form))}, folder / "large.pt")


def write_dump(folder: Path, side: int, form: str, prefill: int, calls: int, width: int = WIDTH) -> None:
    """78 layers of two blocks. Every call after the first is one decode step."""
    for call in range(calls):
        positions = torch.tensor([prefill + call - 1]) if call else torch.arange(prefill)
        count = len(positions)
        tensors = {"x": rows(count, 0, width), "positions": positions, "out": rows(count, side, width)}
        if form.startswith("sglang"):
            for rank in range(4 if form == "sglang-tp4" else 1):
                write_sglang_step(folder, call, rank, {**tensors, "out": tensors["out"] / 2**rank})
            continue
        content = ENCODERS[form](tensors)
        for layer in range(78):
            for site in ("attn", "mlp"):
                name = f"{site}{layer}-{call}" if form == "npy" else f"{site}_layer{layer}_call{call}"
                path = folder / f"{name}.{form.split('.')[-1]}"
                if form == "pt":
                    # The file's name goes into the archive, so no two are alike.
                    torch.save(tensors, path)
                else:
                    path.write_bytes(content)


def write_sglang_step(folder: Path, step: int, rank: int, tensors: Tensors) -> None:
    modules = [f"model.layers.{layer}.{module}.output" for layer in range(78) for module in ("self_attn", "mlp")]
    for index, name in enumerate(["positions", *modules]):
        tags = {"step": step, "rank": rank, "dump_index": 157 * step + index, "name": name}
        stem = "___".join(f"{tag}={value}" for tag, value in tags.items())
        torch.save({"value": tensors.get(name, tensors["out"]), "meta": tags}, folder / f"{stem}.pt")


DUMPS = {"ranks": (64, 4), "prefill": (256, 4), "decode": (2, 64), "long-decode": (2, 640, 512)}

kind, form = sys.argv[1].split(" ")
for side in (0, 1):
    folder = Path(sys.argv[2], str(side))
    folder.mkdir(parents=True)
    if kind == "large":
        write_large(folder, side, form)
    elif kind == "huge":
        part = half_gigabyte(side, torch.bfloat16)
        torch.save({f"part{index}": part.clone() for index in range(10)}, folder / "huge.pt")
    else:
        write_dump(folder, side, form, *DUMPS[kind])
