"""Makes and reads exports."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.torch import load_file

from .block import Block
from .command import GoldensError, StrPath, run_goldens


def export(
    out: StrPath,
    *,
    layer: int,
    site: str,
    run: StrPath | None = None,
    flags: Sequence[str] = (),
    device: torch.device | str = "cpu",
) -> Block:
    """Exports one block of `run`, by default of the golden, and loads it. `flags` go to `goldens export`."""
    named = [] if run is None else ["--", run]
    run_goldens("export", f"--layer={layer}", f"--site={site}", f"--out={Path(out)}", *flags, *named)
    return load(out, device=device)


def load(path: StrPath, *, device: torch.device | str = "cpu") -> Block:
    """The block in an export that holds one."""
    blocks = load_all(path, device=device)
    if len(blocks) > 1:
        raise GoldensError(f"{path} holds {len(blocks)} blocks. Use load_all, or export one --layer and --site.")
    return blocks[0]


def load_all(path: StrPath, *, device: torch.device | str = "cpu") -> list[Block]:
    """Every block in a `.safetensors` or `.pt` export."""
    tensors = read_tensors(Path(path))
    context = json.loads(tensors["goldens"].numpy().tobytes())
    manifest = context.get("manifest", {})
    caches = {own["layer"]: own["inside"]["cache"] for own in manifest.get("blocks", []) if "inside" in own}
    return [
        Block(
            path=Path(path).resolve(),
            layer=part["layer"],
            site=part["site"],
            model=manifest.get("model"),
            tensors={name: tensors[part["name"] + name].to(device) for name in part["tensors"]},
            prefix=part["name"],
            cache_layout=caches.get(part["layer"]) if "kv_pages" in part["tensors"] else None,
        )
        for part in context["parts"]
    ]


def read_tensors(path: Path) -> dict[str, torch.Tensor]:
    if path.suffix not in (".safetensors", ".pt"):
        raise GoldensError(f"cannot load {path}. Export to a .safetensors or .pt file.")
    try:
        tensors = torch.load(path, weights_only=True) if path.suffix == ".pt" else load_file(path)
    except Exception as error:
        raise GoldensError(f"cannot read {path}: {error}") from error
    if not isinstance(tensors, dict) or "goldens" not in tensors:
        raise GoldensError(f"{path} is no export. Make one with `goldens export`.")
    return tensors
