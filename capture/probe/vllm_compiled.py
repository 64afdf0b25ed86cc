"""Puts the pinned taps into a vLLM model between its loading and its compilation."""

from typing import Any

from vllm.forward_context import get_forward_context
from vllm.v1.worker.gpu_worker import Worker

from .vllm_worker import Host


def set_up(names: dict[str, str], layout: dict[str, Any]) -> None:
    """The taps' buffers exist before vLLM measures its memory, so it leaves room for them."""
    load = Worker.load_model

    def load_and_pin(worker: Any, *args: Any, **kwargs: Any) -> None:
        load(worker, *args, **kwargs)
        worker.goldens_call = Host(worker, names, taps=True)
        worker.goldens_call.pin_for_good(layout, worker.vllm_config.scheduler_config.max_num_batched_tokens, graph_rows)

    Worker.load_model = load_and_pin


def graph_rows() -> int | None:
    """A batch that is captured has a KV slot for each of its rows, padding included."""
    slots = get_forward_context().slot_mapping
    return next((len(own) for own in slots.values()), None) if isinstance(slots, dict) else None
