"""The script that a team would write for two folders of .pt files. Prints the worst error."""

import sys
from pathlib import Path

import torch

worst = 0.0
for path in Path(sys.argv[1]).glob("*.pt"):
    golden, candidate = (torch.load(file, weights_only=True) for file in (path, Path(sys.argv[2]) / path.name))
    for key in golden.keys() - {"positions"}:
        ours, theirs = golden[key].float(), candidate[key].float()
        worst = max(worst, float(((theirs - ours).norm(dim=-1) / ours.norm(dim=-1)).max()))
print(worst)
