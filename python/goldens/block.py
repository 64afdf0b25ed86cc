"""One block of an export."""

from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

import torch

from .command import GoldensError


@dataclass(frozen=True)
class Paged:
    """The arguments of a paged attention kernel. Each query row stands as a request of its own, in a decode step."""

    #: `[rows, heads, latent + rope]`
    query: torch.Tensor
    #: `[pages, page size, width]`, as stored.
    pages: torch.Tensor
    #: How a page is stored: "plain", or a packed layout such as "fp8_ds_mla".
    layout: str
    #: `[rows, most pages]`, int32. Entries past a row's last page are 0.
    block_table: torch.Tensor
    #: `[rows]`, int32: how many cached tokens a row sees, itself included.
    seq_lens: torch.Tensor
    #: `[rows, k]`, int32, in sparse attention: the picks as indices into `pages.flatten(0, 1)`. -1 is an empty slot.
    slots: torch.Tensor | None
    softmax_scale: float
    #: How many of a key's first values are also its value.
    latent: int


@dataclass(frozen=True, eq=False)
class Block:
    """A block's inputs and expected outputs. `block["input"]` gives a tensor by its name in docs/export.md."""

    path: Path
    layer: int
    site: str
    #: The model that the golden was captured from, as its user named it.
    model: str | None
    tensors: dict[str, torch.Tensor] = field(repr=False)
    #: What its tensors' names start with in the file.
    prefix: str = field(repr=False)
    cache_layout: str | None = field(repr=False)

    def __getitem__(self, name: str) -> torch.Tensor:
        if name not in self.tensors:
            raise GoldensError(f'layer {self.layer} {self.site} has no "{name}" (it has {", ".join(self.tensors)})')
        return self.tensors[name]

    def __contains__(self, name: str) -> bool:
        return name in self.tensors

    def rows(self, name: str = "output") -> torch.Tensor:
        """Which rows of `input` a tensor belongs to."""
        device = self[name].device
        if name in ("input", "positions"):
            return torch.arange(len(self[name]), device=device)
        return self.tensors.get(f"{name}_rows", self["output_rows"])

    def sequences(self) -> list[slice]:
        """The rows of `input` that attend to each other."""
        return [slice(*ends) for ends in pairwise(self["cu_seqlens"].tolist())]

    def batches(self) -> list[torch.Tensor]:
        """For each of the engine's steps in turn, the rows of `input` that it ran."""
        return [self["batch_order"][start:stop] for start, stop in pairwise(self["cu_batches"].tolist())]

    def paged(self, query: str = "query") -> Paged:
        """What the attention kernel read. `query` may also be "mha_query"."""
        if self.cache_layout is None:
            raise GoldensError(
                f"{self.path} holds no cache of layer {self.layer} {self.site}. "
                "Export the attention of a layer that `goldens inspect` lists as deep."
            )
        rows, pages = self.rows(query), self["kv_pages"]
        positions, size = self["positions"][rows], pages.shape[1]
        first = torch.searchsorted(self.rows("kv_pages"), rows - positions)[:, None]
        nth = torch.arange(int(positions.max()) // size + 1, device=rows.device)
        return Paged(
            query=self[query],
            pages=pages,
            layout=self.cache_layout,
            block_table=torch.where(nth * size <= positions[:, None], first + nth, 0).int(),
            seq_lens=(positions + 1).int(),
            slots=self._slots(query, first * size),
            softmax_scale=float(self["softmax_scale"]),
            latent=int(self["latent"]),
        )

    def _slots(self, query: str, first_slot: torch.Tensor) -> torch.Tensor | None:
        name = "kernel_selection" if query == "query" and "kernel_selection" in self else "topk_indices"
        if name not in self:
            return None
        rows = self.rows(query)
        picks, positions = self[name][torch.searchsorted(self.rows(name), rows)], self["positions"][rows, None]
        # A row with nothing to leave out has no picks of its own.
        picks = torch.where((picks < 0).all(1, keepdim=True), torch.arange(picks.shape[1]).to(picks), picks)
        return torch.where((picks >= 0) & (picks <= positions), first_slot + picks, -1).int()
