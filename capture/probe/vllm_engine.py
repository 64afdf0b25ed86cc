"""Drives an unmodified vLLM."""

import inspect
import itertools
import os
import uuid
from pathlib import Path
from typing import Any

from vllm import LLM, EngineArgs, SamplingParams
from vllm.platforms import current_platform
from vllm.tokenizers import get_tokenizer
from vllm.transformers_utils.config import get_config

from .engine import BaseEngine
from .trail import own_folder
from .wire import ProbeError

#: A socket's path holds 107 bytes, and vLLM adds a slash and a UUID.
LONGEST_SOCKET_FOLDER = 70


class Engine(BaseEngine):
    serial = itertools.count()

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

    def start(self, model: str, arguments: dict[str, Any], names: dict[str, str], taps: bool) -> None:
        sources = {path.name: path.read_bytes() for path in Path(__file__).parent.glob("*.py")}
        package = __package__ or ""

        # A nested function travels by value, so workers on other nodes need no shared disk, and
        # `worker_extension_cls` stays free for the user.
        def attach(worker: Any) -> None:
            import importlib
            import sys
            import tempfile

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
        self.llm = LLM(model=model, **arguments)
        self.llm.collective_rpc(attach)

    def call(self, method: str, **arguments: Any) -> list[Any]:
        answers = self.llm.collective_rpc("goldens_call", args=(method, arguments))
        for answer in answers:
            if "error" in answer:
                raise ProbeError(answer["error"])
        return [answer["value"] for answer in answers]

    def generate(self, jobs: list[dict[str, Any]]) -> list[list[int]]:
        # A salt of its own keeps a case from meeting KV that another case or pass left in the prefix cache.
        salts = {job["id"]: uuid.uuid4().hex for job in jobs}
        self.drain([(job["id"], job["prompt"][: job["warm"]], 1) for job in jobs if job["warm"]], salts)
        return self.drain([(job["id"], job["prompt"], job["steps"]) for job in jobs], salts)

    def drain(self, requests: list[tuple[str, list[int], int]], salts: dict[str, str]) -> list[list[int]]:
        """Adds one request per step, so that new prompts meet running decodes in batches of every size."""
        engine, waiting = self.llm.llm_engine, requests[::-1]
        tokens: dict[str, list[int]] = {}
        while waiting or engine.has_unfinished_requests():
            if waiting:
                job, prompt, steps = waiting.pop()
                name = f"{job}-{next(self.serial)}"
                tokens[name] = []
                sampling = SamplingParams(temperature=0, max_tokens=steps, ignore_eos=True, detokenize=False)
                engine.add_request(name, {"prompt_token_ids": prompt, "cache_salt": salts[job]}, sampling)
            for output in engine.step():
                tokens[output.request_id] = list(output.outputs[0].token_ids)
        return list(tokens.values())
