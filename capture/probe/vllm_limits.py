"""Makes a running vLLM schedule as one that was started with lower limits would."""

from typing import Any


def limit_steps(engine: Any, rows: int | None, requests: int | None) -> bool:
    """Whether that can be done. A limit of None is the one that the engine was started with."""
    # An engine core in a process of its own is out of reach.
    scheduler = getattr(getattr(engine.engine_core, "engine_core", None), "scheduler", None)
    if scheduler is None or not hasattr(scheduler, "max_num_scheduled_tokens"):
        return False
    config = engine.vllm_config.scheduler_config
    most_rows = getattr(config, "max_num_scheduled_tokens", None) or config.max_num_batched_tokens
    # Where vLLM does not cut prompts, it overrides a limit on rows at its start too.
    rows = rows if rows and config.enable_chunked_prefill else most_rows
    requests = requests or config.max_num_seqs
    # A step must hold one decode for each request, and a whole chunk where chunks are aligned.
    aligned = getattr(scheduler, "need_mamba_block_aligned_split", False)
    chunk = engine.vllm_config.cache_config.block_size if aligned else getattr(scheduler, "prefill_chunk_alignment", 1)
    if rows > config.max_num_batched_tokens or requests > config.max_num_seqs:
        return False
    if rows < most_rows and rows < requests + (chunk if chunk > 1 else 0):
        return False
    scheduler.max_num_scheduled_tokens = min(rows, most_rows)
    scheduler.max_num_running_reqs = requests
    scheduler.max_num_active_reqs = min(requests, getattr(config, "max_num_active_seqs", None) or requests)
    return True
