"""Drives an unmodified vLLM."""

import inspect
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from vllm import LLM, EngineArgs
from vllm.platforms import current_platform
from vllm.tokenizers import get_tokenizer
from vllm.transformers_utils.config import get_config

from .engine import BaseEngine
from .trail import own_folder
from .vllm_early import run_early
from .vllm_limits import limit_steps
from .vllm_replicas import Replica, join_results, start_replicas
from .vllm_waves import run_waves
from .window import open_window
from .wire import Packed, ProbeError

#: A socket's path holds 107 bytes, and vLLM adds a slash and a UUID.
LONGEST_SOCKET_FOLDER = 70


class Engine(BaseEngine):
    #: The data-parallel ranks after the first, which is this one.
    others: Sequence[Replica] = ()

    def survey(self) -> dict[str, Any]:
        arguments = [*inspect.signature(LLM).parameters, *inspect.signature(EngineArgs).parameters]
        return super().survey() | {"usesGpu": not current_platform.is_cpu(), "arguments": arguments}

    def read_model(self, model: str, arguments: dict[str, Any]) -> tuple[Any, Any]:
        trust, revision = arguments.get("trust_remote_code", False), arguments.get("revision")
        config = get_config(
            arguments.get("hf_config_path") or model,
            trust,
            revision,
            config_format=arguments.get("config_format", "auto"),
            hf_overrides_kw=arguments.get("hf_overrides"),
        )
        if arguments.get("skip_tokenizer_init"):
            return config, None
        tokenizer = get_tokenizer(
            arguments.get("tokenizer") or model,
            tokenizer_mode=arguments.get("tokenizer_mode", "auto"),
            trust_remote_code=trust,
            revision=arguments.get("tokenizer_revision") or revision,
        )
        return config, tokenizer

    def load(self, model: str, arguments: dict[str, Any], *rest: Any, **settings: Any) -> list[Any]:
        if (size := arguments.pop("data_parallel_size", 1)) > 1:
            self.others, self.stores = start_replicas(size, arguments, self.send)
        for other in self.others:
            other.ask("describe", model=model, arguments=arguments)
            other.ask("load", model=model, arguments=arguments, **settings)
        workers = super().load(model, arguments, *rest, **settings)
        for other in self.others:
            other.answer()
            workers += other.answer()
        return workers

    def bank(self, block: str, banks: dict[str, Packed]) -> None:
        super().bank(block, banks)
        for other in self.others:
            other.ask("bank", block=block, banks=banks)
            other.answer()

    def limit(self, rows: int | None, requests: int | None) -> bool:
        for other in self.others:
            other.ask("limit", rows=rows, requests=requests)
        return all([limit_steps(self.llm.llm_engine, rows, requests), *(other.answer() for other in self.others)])

    def run(self, jobs: list[dict[str, Any]], **settings: Any) -> dict[str, Any]:
        """A rank with no job still steps with the others, on batches that vLLM makes up."""
        size = len(self.others) + 1
        shares = [[job for job in jobs if job["rank"] % size == rank] for rank in range(size)]
        for other, share in zip(self.others, shares[1:], strict=True):
            other.ask("run", jobs=share, **settings)
        if not shares[0]:
            self.generate([])
        own = super().run(shares[0], **settings) if shares[0] else {}
        return join_results(shares, [own, *(other.answer() for other in self.others)])

    def start(self, model: str, arguments: dict[str, Any], names: dict[str, str], taps: bool) -> None:
        sources = {path.name: path.read_bytes() for path in Path(__file__).parent.glob("*.py")}
        package = __package__ or ""

        # A nested function travels by value, so workers on other nodes need no shared disk, and
        # `worker_extension_cls` stays free for the user.
        def attach(worker: Any) -> None:
            import importlib
            import sys
            import tempfile

            # A compiled model's taps are there already.
            if hasattr(worker, "goldens_call"):
                return
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, package).mkdir()
                for name, text in sources.items():
                    Path(folder, package, name).write_bytes(text)
                sys.path.append(folder)
                worker.goldens_call = importlib.import_module(f"{package}.vllm_worker").Host(worker, names, taps)
                sys.path.remove(folder)

        # A separate engine process, which only the user can ask for, refuses a function otherwise.
        if os.environ.get("VLLM_ENABLE_V1_MULTIPROCESSING") != "0":
            os.environ.setdefault("VLLM_ALLOW_INSECURE_SERIALIZATION", "1")
        # vLLM never removes its sockets. Ray would hand the path to nodes that lack it.
        on_ray = "ray" in (arguments.get("distributed_executor_backend"), arguments.get("data_parallel_backend"))
        if (sockets := own_folder()) and not on_ray and len(bytes(sockets)) <= LONGEST_SOCKET_FOLDER:
            os.environ.setdefault("VLLM_RPC_BASE_PATH", str(sockets))
        # Workers under Ray or on other nodes cannot import the probe so early. Where pipeline stages meet is part of
        # what a replay tests, so they keep all their layers too.
        if self.window and not on_ray and arguments.get("nnodes", 1) == arguments.get("pipeline_parallel_size", 1) == 1:
            layers, folder = open_window(model, arguments, self.window)
            self.early["vllm_window"] = {"layers": layers, "folder": folder}
        self.llm = LLM(model=model, **run_early(arguments, self.early))
        self.llm.collective_rpc(attach)

    def call(self, method: str, **arguments: Any) -> list[Any]:
        answers = self.llm.collective_rpc("goldens_call", args=(method, arguments))
        for answer in answers:
            if "error" in answer:
                raise ProbeError(answer["error"])
        return [answer["value"] for answer in answers]

    def generate(self, jobs: list[dict[str, Any]]) -> list[list[int]]:
        return run_waves(self.llm.llm_engine, jobs)
