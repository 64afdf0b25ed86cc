"""Connects a recorder to one vLLM worker."""

import itertools
import traceback
from functools import partial
from typing import Any

import numpy as np
from vllm.distributed import get_pp_group, get_tp_group

from .patch import watch
from .recorder import Recorder
from .step import Job
from .structure import find_parts
from .trail import note_leftovers
from .vllm_blocks import find_blocks
from .vllm_drafts import fill_proposals, find_mtp, mtp_parts, steer_drafts
from .vllm_provenance import describe_worker
from .vllm_ranks import tensor_parallel_ranks


class Host(Recorder):
    def __init__(self, worker: Any, names: dict[str, str], taps: bool) -> None:
        note_leftovers(getattr(worker, "distributed_init_method", ""))
        self.runner, self.model, self.config = worker.model_runner, worker.get_model(), worker.vllm_config
        self.page_owners: dict[int, Job] = {}
        self.is_v2 = hasattr(self.runner, "prepare_inputs")
        self.mtp = find_mtp(self.runner, self.is_v2) if taps and get_pp_group().is_last_rank else None
        text = self.config.model_config.hf_text_config
        self.parts = find_parts(self.model, text, names) if taps else []
        self.parts += [] if self.mtp is None else mtp_parts(self.mtp, text, names)
        blocks = find_blocks(self.parts, self.config)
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
            **self.describe_parts(self.parts),
            "handsOnSelection": any("topk_indices" in getattr(part, "pp_buffers", ()) for part in self.model.modules()),
            "provenance": describe_worker(self.config, self.runner, self.model),
        }

    def begin(self, *args: Any, **kwargs: Any) -> None:
        super().begin(*args, **kwargs)
        if self.is_v2:
            watch(self.stack, self.runner, "prepare_inputs", self.map_v2)
        else:
            watch(self.stack, self.runner, "_prepare_inputs", self.map_v1)
            watch(
                self.stack, self.runner, "propose_draft_token_ids", partial(fill_proposals, self.runner.num_spec_tokens)
            )
        watch(self.stack, self.runner, "execute_model", self.note_pages)
        for owner, method in self.ends_of_step():
            watch(self.stack, owner, method, lambda *_, **__: self.leave_step())
        watch(self.stack, self.model, "compute_logits", lambda logits, *_, **__: self.read_logits(logits))
        if self.context.ranks.size > 1 and self.blocks:
            watch(self.stack, get_tp_group(), "all_reduce", self.note_reduction)

    def ends_of_step(self) -> list[tuple[Any, str]]:
        """An MTP layer first runs on the step's own rows. Its later passes, at other positions, are not tapped."""
        if self.mtp is None:
            return [(self.runner, "execute_model")]
        first_pass = (self.runner.speculator, "on_prefill_end") if self.is_v2 else (self.mtp, "compute_logits")
        # A drafter with a layer for each draft runs the first only once, and has no such method.
        return [*([first_pass] if hasattr(*first_pass) else []), (self.runner, "sample_tokens")]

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

    def map_v1(self, prepared: Any, *_: Any, **__: Any) -> None:
        runner, batch, verified = self.runner, self.runner.input_batch, prepared[1]
        starts = runner.query_start_loc.np[: batch.num_reqs + 1].tolist()
        drafts = verified and verified.num_draft_tokens
        self.enter_step(batch.req_ids[: batch.num_reqs], starts, runner.positions, starts[-1], drafts)
        if self.step and verified:
            steer_drafts(self.step, runner.input_ids.gpu)
            verified.draft_token_ids = runner.input_ids.gpu[verified.logits_indices][verified.target_logits_indices + 1]

    def map_v2(self, batch: Any, *_: Any, **__: Any) -> None:
        starts = batch.query_start_loc_np[: batch.num_reqs + 1].tolist()
        drafts = (np.diff(batch.cu_num_logits_np[: batch.num_reqs + 1]) - 1).tolist()
        self.enter_step(
            batch.req_ids[: batch.num_reqs], starts, batch.positions, batch.num_tokens_after_padding, drafts
        )
        if self.step:
            steer_drafts(self.step, batch.input_ids)
