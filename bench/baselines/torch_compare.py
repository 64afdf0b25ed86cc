"""The kernel's per-row measures in torch, over two folders of safetensors files: torch_compare.py GOLDEN CANDIDATE.

Files are mapped, and rows are widened into reused blocks that stay in the cache. Prints the totals as JSON.
"""

import json
import sys
import time
from pathlib import Path

import torch
from safetensors import safe_open

BLOCK_ELEMENTS = 1 << 18


def careful_sums(golden: torch.Tensor, candidate: torch.Tensor) -> torch.Tensor:
    finite = golden.isfinite() & candidate.isfinite()
    golden, candidate = golden.double().where(finite, 0), candidate.double().where(finite, 0)
    return torch.stack([golden, candidate, candidate - golden]).square().sum(-1)


def row_sums(golden: torch.Tensor, candidate: torch.Tensor) -> torch.Tensor:
    """Each row's sum of golden², candidate² and (candidate - golden)², over the elements finite on both sides."""
    rows, width = golden.shape
    step = max(1, BLOCK_ELEMENTS // width)
    scratch = torch.empty(2, min(step, rows), width)
    norms = torch.empty(3, rows)
    for start in range(0, rows, step):
        block = slice(start, start + step)
        left, right = scratch[:, : min(step, rows - start)]
        torch.linalg.vector_norm(left.copy_(golden[block]), dim=1, out=norms[0, block])
        torch.linalg.vector_norm(right.copy_(candidate[block]), dim=1, out=norms[1, block])
        torch.linalg.vector_norm(right.sub_(left), dim=1, out=norms[2, block])
    sums = norms.double().square()
    suspect = ~sums.isfinite().all(0)
    if suspect.any():
        sums[:, suspect] = careful_sums(golden[suspect].double(), candidate[suspect].double())
    return sums


def as_rows(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.reshape(len(tensor) if tensor.dim() else 1, -1)


def main(golden: Path, candidate: Path) -> None:
    start = time.perf_counter()
    totals = torch.zeros(3, dtype=torch.float64)
    for path in sorted(golden.rglob("*.safetensors")):
        with safe_open(path, "pt") as left, safe_open(candidate / path.relative_to(golden), "pt") as right:
            for name in sorted(set(left.keys()) & set(right.keys())):
                if (tensor := left.get_tensor(name)).numel():
                    totals += row_sums(as_rows(tensor), as_rows(right.get_tensor(name))).sum(1)
    result = dict(zip(["golden", "candidate", "difference"], totals.tolist(), strict=True))
    print(json.dumps({**result, "secondsAfterImport": time.perf_counter() - start}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
