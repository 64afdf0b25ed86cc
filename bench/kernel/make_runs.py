"""Writes FOLDER/golden and FOLDER/candidate, 1% apart: make_runs.py FOLDER DTYPE FILES ROWS WIDTH."""

import sys
from pathlib import Path

import torch
from safetensors.torch import save

folder, dtype = Path(sys.argv[1]), getattr(torch, sys.argv[2])
files, rows, width = map(int, sys.argv[3:])
torch.manual_seed(0)
golden = torch.randn(rows, width)
for side, values in {"golden": golden, "candidate": golden + 0.01 * torch.randn(rows, width)}.items():
    (folder / side).mkdir(parents=True)
    content = save({"output": values.to(dtype)})
    for index in range(files):
        (folder / side / f"{index}.safetensors").write_bytes(content)
