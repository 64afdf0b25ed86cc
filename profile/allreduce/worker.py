"""One rank of the all-reduce benchmark, under torchrun. It times and checks; goldens does the arithmetic."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch
import torch.distributed as dist
from vllm import distributed
from vllm.config import VllmConfig, set_current_vllm_config
from vllm.platforms import current_platform

# The parts of vLLM's GPU communicator, each with the method that does its reduction. NCCL is what it falls back on.
GPU_BACKENDS = {
    "quick-reduce": ("qr_comm", "quick_all_reduce"),
    "flashinfer-pcie": ("fi_pcie_ipc_ar_comm", "all_reduce"),
    "flashinfer": ("fi_ar_comm", "all_reduce"),
    "aiter": ("aiter_ar_comm", "custom_all_reduce"),
    "custom": ("ca_comm", "custom_all_reduce"),
    "symm-mem": ("symm_mem_comm", "all_reduce"),
    "nccl": ("pynccl_comm", "all_reduce"),
}
# A timed sample is several calls, each on its own tensor, because a CPU reduces in place.
MAX_CALLS = 20
MAX_SAMPLE_BYTES = 256 << 20


@contextmanager
def choose_backend(communicator: Any, wanted: str) -> Iterator[set[str]]:
    """Hides the backends that were not asked for. Yields the names of those that run, which vLLM does not tell."""
    ran: set[str] = set()
    before = dict(vars(communicator))
    if wanted == "gloo":
        communicator.dist_module = dist
    parts = {name: (before.get(part), method) for name, (part, method) in GPU_BACKENDS.items()}
    if getattr(communicator, "dist_module", dist) is not dist:
        parts["shared-memory"] = (communicator.dist_module, "all_reduce")
    for name, (part, method) in parts.items():
        if part is not None and name in GPU_BACKENDS and name != "nccl" and wanted not in ("auto", name):
            setattr(communicator, GPU_BACKENDS[name][0], None)
        elif part is not None:
            setattr(part, method, noting(getattr(part, method), name, ran))
    try:
        yield ran
    finally:
        vars(communicator).update(before)


def noting(reduce: Callable[..., Any], name: str, ran: set[str]) -> Callable[..., Any]:
    def call(*args: Any, **kwargs: Any) -> Any:
        ran.add(name)
        return reduce(*args, **kwargs)

    return call


def rows_of(rank: int, tokens: int, hidden: int) -> torch.Tensor:
    """Integers so small that their sum over 16 ranks is exact in bfloat16, in any order."""
    return torch.randint(-8, 9, (tokens, hidden), dtype=torch.int16, generator=torch.Generator().manual_seed(rank))


def prepare(inputs: list[torch.Tensor], use_graph: bool) -> Callable[[], list[torch.Tensor]]:
    def reduce_all() -> list[torch.Tensor]:
        return [distributed.tensor_model_parallel_all_reduce(tensor) for tensor in inputs]

    if not use_graph:
        return reduce_all
    # Backends set up their workspaces on the first call, which a capture cannot hold.
    reduce_all()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with distributed.graph_capture(inputs[0].device) as context, torch.cuda.graph(graph, stream=context.stream):
        outputs = reduce_all()

    def replay() -> list[torch.Tensor]:
        graph.replay()
        return outputs

    return replay


def timed(run: Callable[[], list[torch.Tensor]], on_gpu: bool) -> tuple[list[torch.Tensor], float]:
    if on_gpu:
        torch.cuda.synchronize()
    distributed.get_tp_group().barrier()
    # Ranks leave a barrier further apart than a small all-reduce takes. An untimed reduction lines them up.
    if not on_gpu:
        distributed.tensor_model_parallel_all_reduce(torch.zeros(1, 32))
        start = time.perf_counter()
        return run(), (time.perf_counter() - start) * 1e6
    first, last = torch.Event("cuda", enable_timing=True), torch.Event("cuda", enable_timing=True)
    run()
    first.record()
    outputs = run()
    last.record()
    last.synchronize()
    return outputs, first.elapsed_time(last) * 1e3


def measure(args: argparse.Namespace, tokens: int, device: torch.device, ran: set[str]) -> dict[str, Any]:
    dtype = getattr(torch, args.dtype)
    own = rows_of(dist.get_rank(), tokens, args.hidden_size).to(device, dtype)
    total = torch.zeros_like(own)
    for rank in range(dist.get_world_size()):
        total += rows_of(rank, tokens, args.hidden_size).to(device, dtype)
    inputs = [own.clone() for _ in range(max(1, min(MAX_CALLS, MAX_SAMPLE_BYTES // own.nbytes)))]
    ran.clear()
    run = prepare(inputs, args.graph)
    samples, wrong = [], 0
    for sample in range(args.warmup_iters + args.repeats):
        # Each call gets another factor, so that a result left over from an earlier one is wrong.
        factors = [(1, -1, 2)[(sample + call) % 3] for call in range(len(inputs))]
        for tensor, factor in zip(inputs, factors, strict=True):
            torch.mul(own, factor, out=tensor)
        outputs, microseconds = timed(run, device.type == "cuda")
        wrong += sum(int((output != total * factor).sum()) for output, factor in zip(outputs, factors, strict=True))
        samples.append(microseconds / len(inputs))
    backends = sorted(ran) or [dist.get_backend(distributed.get_tp_group().device_group)]
    return {"samplesUs": samples[args.warmup_iters :], "wrong": wrong, "backends": backends}


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--num-tokens", type=int, nargs="+")
    parser.add_argument("--graph", action="store_true")
    for name in ("--hidden-size", "--warmup-iters", "--repeats"):
        parser.add_argument(name, type=int)
    for name in ("--dtype", "--device", "--backend"):
        parser.add_argument(name)
    args = parser.parse_args()
    size, rank, local_rank = (int(os.environ[name]) for name in ("WORLD_SIZE", "RANK", "LOCAL_RANK"))
    on_gpu = args.device == "gpu"
    device = torch.device("cuda", local_rank) if on_gpu else torch.device("cpu")
    if on_gpu:
        torch.cuda.set_device(device)
    # An engine has loaded these by now. Without them vLLM silently takes a slower backend than it serves with.
    current_platform.import_kernels()
    store = os.path.join(tempfile.gettempdir(), f"goldens-{os.environ['TORCHELASTIC_RUN_ID']}")
    with set_current_vllm_config(VllmConfig()):
        distributed.init_distributed_environment(
            size, rank, f"file://{store}", local_rank, "nccl" if on_gpu else "gloo"
        )
        distributed.initialize_model_parallel(tensor_model_parallel_size=size)
        group = distributed.get_tp_group()
        with choose_backend(group.device_communicator, args.backend) as ran:
            for tokens in args.num_tokens:
                ranks: list[Any] = [None] * size
                dist.all_gather_object(ranks, measure(args, tokens, device, ran), group=group.cpu_group)
                if rank == 0:
                    print("\nGOLDENS_RESULT", json.dumps({"tokens": tokens, "ranks": ranks}), flush=True)
                group.barrier()
        distributed.destroy_model_parallel()
        distributed.destroy_distributed_environment()
    with suppress(FileNotFoundError):
        os.remove(store)


if __name__ == "__main__":
    main()
