"""An MoE block, run in the engine's own batches. BROKEN=1 scales one of its experts."""

import os
from pathlib import Path

import torch
from moe_block import MoE

import goldens


def test_moe(tmp_path: Path) -> None:
    block = goldens.export(tmp_path / "moe.safetensors", layer=12, site="moe", run=os.getenv("GOLDEN"))
    kernel = MoE(Path(os.environ["MODEL"]), block.layer, break_expert=4 if os.getenv("BROKEN") else None)

    steps = [kernel(block["input"][rows]) for rows in block.batches()]

    in_order = block["batch_order"].argsort()
    goldens.assert_output(block, {name: torch.cat([step[name] for step in steps])[in_order] for name in steps[0]})
