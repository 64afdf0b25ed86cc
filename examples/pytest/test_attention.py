"""A paged MLA decode kernel, on the query and the cache that the golden's own kernel read. It needs no weights.

BROKEN=1 makes it leave out a last page that is not full.
"""

import os
from pathlib import Path

import torch

import goldens


def paged_decode(
    query: torch.Tensor,
    pages: torch.Tensor,
    block_table: torch.Tensor,
    seq_lens: torch.Tensor,
    scale: float,
    latent: int,
) -> torch.Tensor:
    if os.getenv("BROKEN"):
        seq_lens = (seq_lens - seq_lens % pages.shape[1]).clamp_min(1)
    outputs = []
    for heads, table, length in zip(query, block_table, seq_lens, strict=True):
        keys = pages[table].flatten(0, 1)[:length].float()
        outputs.append((heads.float() @ keys.T * scale).softmax(-1) @ keys[:, :latent])
    return torch.stack(outputs).to(query.dtype)


def test_paged_decode(tmp_path: Path) -> None:
    block = goldens.export(tmp_path / "attn.safetensors", layer=0, site="attn", run=os.getenv("GOLDEN"))
    paged = block.paged()

    output = paged_decode(
        paged.query, paged.pages, paged.block_table, paged.seq_lens, paged.softmax_scale, paged.latent
    )

    goldens.assert_output(block, {"kernel_output": output})
