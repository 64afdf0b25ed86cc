"""Where pinned taps find their indices and leave their results. A graph holds these addresses."""

from enum import IntEnum
from typing import Any

import numpy as np
import torch

from .sketch import ARRIVAL_WIDTH
from .wire import Ints, ProbeError


class Plane(IntEnum):
    """What the host tells a block about each row: rows of its banks, or -1, and slots on a shelf, or 0."""

    INPUT = 0
    OUTPUT = 1
    ARRIVAL_SLOT = 2
    OUTPUT_SLOT = 3
    CHOICE_SLOT = 4


class Line(IntEnum):
    """What it tells all blocks: the position, or -1 for padding, and two rows of the dither's table."""

    POSITION = 0
    BY_VALUE = 1
    BY_COLUMN = 2


#: Whose count of slots it follows, what it holds, and the width and dtype of that.
ShelfKey = tuple[str, str, int, torch.dtype]


class Buffers:
    """`room` has the `rows` of a step, and the slots for whole `values` and for the choices of `attn` and `moe`."""

    def __init__(self, blocks: int, width: int, device: torch.device, room: dict[str, int] | None = None) -> None:
        self.blocks, self.width, self.device = blocks, width, device
        self.fixed, self.room = room is not None, room or {"rows": 1}
        self.shelves: dict[ShelfKey, torch.Tensor] = {}
        self.allocate()

    @torch.inference_mode(False)
    def allocate(self) -> None:
        rows = self.room["rows"]
        self.indices = torch.from_numpy(self.blank(rows)).to(self.device)
        self.planes, self.lines = self.split(self.indices)
        self.sketches = torch.zeros(self.blocks, rows, ARRIVAL_WIDTH + self.width, dtype=torch.half, device=self.device)
        self.digests = torch.zeros(self.blocks, rows, dtype=torch.short, device=self.device)
        self.filled = 0

    def split(self, indices: Any) -> tuple[Any, Any]:
        return indices[len(Line) :].reshape(len(Plane), self.blocks, indices.shape[1]), indices[: len(Line)]

    def blank(self, rows: int) -> Ints:
        indices: Ints = np.zeros((len(Line) + len(Plane) * self.blocks, rows), np.int32)
        planes, lines = self.split(indices)
        planes[Plane.INPUT] = planes[Plane.OUTPUT] = lines[Line.POSITION] = -1
        return indices

    def make_room(self, needs: dict[str, int]) -> None:
        for kind, need in needs.items():
            if need <= self.room.get(kind, 0):
                continue
            if self.fixed:
                raise ProbeError(f"a step needs room for {need} {kind}, and {self.room[kind]} were reserved")
            self.room[kind] = need
            self.shelves = {key: shelf for key, shelf in self.shelves.items() if key[0] != kind}
            if kind == "rows":
                self.allocate()

    def upload(self, planes: Ints, lines: Ints) -> None:
        """Also clears what the last step wrote past these rows, since a graph reads its padding's indices too."""
        rows = lines.shape[1]
        indices = self.blank(max(rows, self.filled))
        own_planes, own_lines = self.split(indices)
        own_planes[..., :rows], own_lines[..., :rows] = planes, lines
        self.indices[:, : indices.shape[1]].copy_(torch.from_numpy(indices))
        self.filled = rows
        # No sketch starts with a negative value, so this tells afterwards which taps did not fire.
        self.sketches[:, 0, ARRIVAL_WIDTH] = -1

    def shelve(self, kind: str, holds: str, slots: torch.Tensor, values: torch.Tensor) -> ShelfKey:
        """Slot 0 takes all the rows that nobody wants."""
        key = kind, holds, values.shape[1], values.dtype
        if key not in self.shelves:
            self.shelves[key] = values.new_zeros(1 + self.room.get(kind, 0), values.shape[1])
        self.shelves[key].index_put_((slots,), values)
        return key
