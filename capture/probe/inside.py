"""Records what an MLA block's kernel read and wrote. A failure here is a gap in the run, never its end."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch

from .blocks import Block
from .inside_source import Piece, Source
from .step import Job, Step
from .tap import Context, Tap
from .wire import Ints, ProbeError

#: Rows per exchange between ranks, which bounds the device memory that it takes.
EXCHANGE_ROWS = 32


class Inside(Tap):
    def __init__(self, block: Block, context: Context) -> None:
        super().__init__(block, context)
        self.source: Source | None = None
        self.gaps: list[str] = []
        self.failed = False
        self.held: dict[str, list[Piece]] = {}
        self.wanted: Ints = np.zeros(0, np.int64)

    def install(self, stack: ExitStack) -> None:
        def attach() -> None:
            if self.block.inside is None:
                raise ProbeError("it is not MLA of a kind that the probe knows")
            source = self.block.inside()
            source.listen(stack, self.report)
            self.source = source

        self.attempt(attach)
        if self.source:
            super().install(stack)
            stack.enter_context(self.block.module.register_forward_hook(self.after))

    def attempt(self, action: Callable[[], None]) -> None:
        try:
            action()
        except Exception as error:
            self.failed = True
            self.gaps.append(str(error) if isinstance(error, ProbeError) else repr(error))

    def before(self, _module: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        step, self.held, self.failed = self.context.step, {}, False
        self.wanted = np.flatnonzero(step.planned(self.block.name, "inside") if step else [])

    def report(self, read: Callable[[Step], dict[str, Piece]]) -> None:
        """Copies the wanted rows at once, because vLLM reuses these buffers."""

        def keep() -> None:
            assert self.context.step
            for role, piece in read(self.context.step).items():
                self.held.setdefault(role, []).append(piece.among(self.wanted))

        if len(self.wanted):
            self.attempt(keep)

    def after(self, *_: Any) -> None:
        step, source = self.context.step, self.source
        if step and source and len(self.wanted):
            self.attempt(lambda: self.put_kernel_rows(step, source))
            if self.context.ranks.rank == 0:
                self.attempt(lambda: self.put_caches(step, source))

    def put_kernel_rows(self, step: Step, source: Source) -> None:
        """Every rank comes here in the same steps, and goes on only by what all have heard, so none waits alone."""
        covered = np.zeros(len(self.wanted), bool)
        for query, output in (("query", "kernelOutput"), ("mhaQuery", "mhaOutput")):
            whole = self.heard_once(output, source)
            covered |= whole
            if not whole.any():
                continue
            for role in (query, output):
                like = self.held[role][0].values
                self.put(step, role, self.join(self.held[role], self.wanted[whole], source, like), self.wanted[whole])
            if query == "query" and self.block.selection:
                rows = self.wanted[whole]
                self.put(step, "kernelSelection", self.block.selection(None)[rows].int(), rows)
            if query == "mhaQuery" and not source.weights_kept:
                self.put_weights(step, source)
        for role in ("kvInput", "indexerQuery", "indexerWeights"):
            for piece in self.held.get(role, []):
                self.put(step, role, piece.values, piece.rows)
        if not covered.all() and not self.gaps:
            raise ProbeError("some rows did not pass through its kernel once on every rank")

    def heard_once(self, role: str, source: Source) -> Any:
        """Which wanted rows have each head once over all ranks. A rank that failed in this step spoils them all."""
        ranks = self.context.ranks
        heard = torch.full((len(self.wanted), source.heads * ranks.size), 2.0 * self.failed)
        for piece in self.held.get(role, []):
            heard[np.searchsorted(self.wanted, piece.rows), self.heads_of(piece, source)] += 1
        return (ranks.gather_on_host(heard[None]).sum(0) == 1).all(1).numpy()

    def heads_of(self, piece: Piece, source: Source) -> slice:
        """A rank holds its own heads of every row, or every head of its own rows."""
        heads = piece.values.shape[1]
        first = self.context.ranks.rank * heads if heads == source.heads else 0
        return slice(first, first + heads)

    def join(self, pieces: list[Piece], rows: Ints, source: Source, like: torch.Tensor) -> torch.Tensor:
        """All heads of these rows."""
        ranks, parts = self.context.ranks, []
        for start in range(0, len(rows), EXCHANGE_ROWS):
            chunk = rows[start : start + EXCHANGE_ROWS]
            mine = torch.zeros(len(chunk), source.heads * ranks.size, like.shape[2], device=source.device)
            for piece in (piece.among(chunk) for piece in pieces):
                mine[np.searchsorted(chunk, piece.rows), self.heads_of(piece, source)] += piece.values.float()
            parts.append(ranks.gather(mine).view(ranks.size, *mine.shape).sum(0).to(like.dtype))
        return torch.cat(parts)

    def put(self, step: Step, role: str, values: torch.Tensor, rows: Ints) -> None:
        if self.context.ranks.rank == 0:
            self.context.outbox.send(partial(step.put, self.block.name, role, rows=rows), values)

    def put_weights(self, step: Step, source: Source) -> None:
        weights = self.context.ranks.gather(source.value_weights().contiguous())
        source.weights_kept = True
        if self.context.ranks.rank == 0:
            self.put_of_job(step.jobs[0], "valueWeights", np.zeros(1, np.int64), weights[None])

    def put_of_job(self, job: Job, role: str, positions: Ints, values: torch.Tensor) -> None:
        self.context.outbox.send(partial(job.put, self.block.name, role, positions), values)

    def put_caches(self, step: Step, source: Source) -> None:
        """A case's pages are read once, in the step of its last wanted row."""
        for index, (job, rows) in enumerate(step.each_job()):
            last = np.flatnonzero(job.plans[self.block.name]["inside"])[-1:]
            if np.isin(last, step.positions[rows]).any():
                for role, pages in source.pages(index, int(last[0]) + 1):
                    self.put_of_job(job, role, np.arange(len(pages)) * pages.shape[1], pages.clone())

    def finish(self) -> dict[str, Any]:
        gaps = {"insideGaps": list(dict.fromkeys(self.gaps))}
        return gaps | {"inside": self.source.facts} if self.source else gaps
