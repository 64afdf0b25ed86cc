"""What a sweep in windows must know of a port: how much of it fits, and whether it has changed meanwhile."""

import hashlib
import json
import os
import re
import site
from collections.abc import Iterator
from importlib import metadata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

import torch

from .checkpoint import INDEX, Checkpoint
from .trail import own_folder

CODE = (".py", ".so", ".cu", ".cuh", ".h", ".hpp", ".cpp")


def port_state(model: str, arguments: dict[str, Any]) -> dict[str, Any]:
    checkpoint = Checkpoint(model, arguments)
    shards = sorted(checkpoint.folder.glob("*.safetensors"))
    index = checkpoint.folder / INDEX
    listed = json.loads(index.read_text()).get("metadata", {}).get("total_size") if index.exists() else None
    # A model on the Hub arrives shard by shard, in a folder that is named after its commit.
    weights = [*shards, *sorted(checkpoint.folder.glob("*.json"))] if Path(model).is_dir() else []
    files = [
        (path, path.stat().st_size, path.stat().st_mtime_ns) for path in (*weights, *code_files()) if path.exists()
    ]
    return {
        "stamp": hashlib.sha256(repr([checkpoint.folder, files]).encode()).hexdigest(),
        "weightBytes": listed or sum(path.stat().st_size for path in shards),
        "freeBytes": free_memory(arguments.get("tensor_parallel_size", 1)),
    }


def code_files() -> Iterator[Path]:
    """Of all that is installed, since a kernel may come from any package."""
    origins = (json.loads(own.read_text("direct_url.json") or "{}") for own in metadata.distributions())
    editable = [unquote(urlparse(own["url"]).path) for own in origins if own.get("dir_info", {}).get("editable")]
    roots = {
        *site.getsitepackages(),
        site.getusersitepackages(),
        *editable,
        *os.environ.get("PYTHONPATH", "").split(":"),
    }
    for root in sorted(roots):
        for folder, inner, names in os.walk(root):
            inner[:] = sorted(name for name in inner if name[0] != "." and Path(folder, name) != own_folder())
            yield from (Path(folder, name) for name in sorted(names) if name.endswith(CODE))


def free_memory(ranks: int) -> int:
    if torch.cuda.is_available():
        # Asking for the free memory would take some of it, for a context on each GPU.
        return int(torch.cuda.get_device_properties(0).total_memory * ranks)
    available = re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())
    container = Path("/sys/fs/cgroup/memory.max")
    limits = re.findall(r"\d+", container.read_text()) if container.exists() else []
    return min([int(available[0]) * 1024, *map(int, limits)])
