"""Connects a recorder to one vLLM worker."""

import itertools
import traceback
from typing import Any

from vllm.distributed import get_pp_group, get_tp_group

from .patch import watch
from .recorder import Recorder
from .step import Job
from .trail import note_leftovers
from .vllm_blocks import find_blocks
from .vllm_provenance import describe_worker
from .vllm_ranks import tensor_parallel_ranks
from .vllm_waves import WARMING


class Host(Recorder):
    def __init__(self, worker: Any, names: dict[str, str], taps: bool) -> None:
        note_leftovers(getattr(worker, "distributed_init_method", ""))
        self.runner, self.model, self.config = worker.model_runner, worker.get_model(), worker.vllm_config
        self.page_owners: dict[int, Job] = {}
        blocks = find_blocks(self.model, self.config, names) if taps else []
        super().__init__(blocks, tensor_parallel_ranks(self.config), get_pp_group().rank_in_group, worker.device)

    def __call__(self, method: str, arguments: dict[str, Any]) -> dict[str, Any]:
        """An error goes back as a value, because the executor stops reading replies at the first that raises."""
        try:
            return {"value": getattr(self, method)(**arguments)}
        except Exception as error:
            traceback.print_exc()
            return {"error": repr(error)}

    def describe(self) -> dict[str, Any]:
        return {
            "stage": get_pp_group().rank_in_group,
            "blocks": [{"layer": block.layer, "site": block.site, **block.facts} for block in self.blocks],
            "handsOnSelection": any("topk_indices" in getattr(part, "pp_buffers", ()) for part in self.model.modules()),
            "provenance": describe_worker(self.config, self.runner, self.model),
        }

    def begin(self, *args: Any, **kwargs: Any) -> None:
        super().begin(*args, **kwargs)
        self.steps: list[list[tuple[int, int, int]]] = []
        if hasattr(self.runner, "prepare_inputs"):
            watch(self.stack, self.runner, "prepare_inputs", self.map_v2)
        else:
            watch(self.stack, self.runner, "_prepare_inputs", self.map_v1)
        watch(self.stack, self.runner, "execute_model", self.note_pages)
        watch(self.stack, self.runner, "execute_model", lambda *_, **__: self.leave_step())
        watch(self.stack, self.model, "compute_logits", lambda logits, *_, **__: self.read_logits(logits))
        if self.context.ranks.size > 1 and self.blocks:
            watch(self.stack, get_tp_group(), "all_reduce", self.note_reduction)

    def enter_step(self, requests: list[str], *args: Any) -> None:  # type: ignore[override]
        super().enter_step(requests, *args)
        if (step := self.context.step) and WARMING not in requests[0]:
            spans = step.each_job()
            self.steps.append(
                [(job.number, int(step.positions[rows.start]), rows.stop - rows.start) for job, rows in spans]
            )

    def end(self) -> dict[str, Any]:
        return super().end() | {"steps": self.steps}

    def note_pages(self, _result: Any, scheduled: Any, *_: Any, **__: Any) -> None:
        """Counts the KV pages and recurrent states that a prompt gets with another's values still in them."""
        for request in scheduled.scheduled_new_reqs:
            job = self.job_of(request.req_id)
            assert job
            # Page 0 stands for none.
            for page in filter(None, itertools.chain(*request.block_ids)):
                job.recycled_pages += self.page_owners.get(page, job) is not job
                self.page_owners[page] = job

    def note_reduction(self, reduced: Any, *_: Any, **__: Any) -> None:
        self.context.ranks.reduced += (reduced.shape[-1],)

    def map_v1(self, *_: Any, **__: Any) -> None:
        batch = self.runner.input_batch
        starts = self.runner.query_start_loc.np[: batch.num_reqs + 1].tolist()
        self.enter_step(batch.req_ids[: batch.num_reqs], starts, self.runner.positions, starts[-1])

    def map_v2(self, batch: Any, *_: Any, **__: Any) -> None:
        starts = batch.query_start_loc_np[: batch.num_reqs + 1].tolist()
        self.enter_step(batch.req_ids[: batch.num_reqs], starts, batch.positions, batch.num_tokens_after_padding)
