"""The requests that every engine answers. A subclass loads a model and generates."""

import hashlib
import json
from pathlib import Path
from typing import Any

import torch

from .checkpoint import find_checkpoint
from .machine import describe_machine
from .port_state import port_state
from .serve import Send
from .wire import Packed, ProbeError


class BaseEngine:
    def __init__(self, send: Send) -> None:
        self.send = send
        self.tokenizer: Any = None

    def read_model(self, model: str, arguments: dict[str, Any]) -> tuple[Any, Any]:
        """The config and the tokenizer (or None), without the weights."""
        raise NotImplementedError

    def start(self, model: str, arguments: dict[str, Any], names: dict[str, str], taps: bool) -> None:
        raise NotImplementedError

    def call(self, method: str, **arguments: Any) -> list[Any]:
        """Calls a method of every worker's recorder."""
        raise NotImplementedError

    def generate(self, jobs: list[dict[str, Any]]) -> list[list[int]]:
        raise NotImplementedError

    def survey(self) -> dict[str, Any]:
        gpus = torch.cuda.device_count()
        return {"machine": describe_machine(), "usesGpu": gpus > 0, "gpus": gpus, "arguments": None}

    def describe(self, model: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            config, self.tokenizer = self.read_model(model, arguments)
        except (OSError, ValueError) as error:
            if Path(model).exists():
                raise
            raise ProbeError(f"there is no such folder in {Path.cwd()}, and as a name on the Hub: {error}") from error
        # Paths and versions in a config say where it was read, not what the model is.
        settings = json.loads(json.dumps(config.get_text_config().to_dict(), default=str))
        settings = {key: value for key, value in settings.items() if not key.startswith(("_", "transformers_"))}
        vocabulary = self.tokenizer and self.tokenizer.get_vocab()
        return {
            # Some configs work it out from a pattern of layers.
            "config": settings | {"num_hidden_layers": getattr(config.get_text_config(), "num_hidden_layers", None)},
            "hashes": {"config": hash_json(settings), "tokenizer": vocabulary and hash_json(vocabulary)},
            "machine": describe_machine(),
        }

    def encode(self, prompts: list[str | list[dict[str, Any]]]) -> list[list[int]]:
        if self.tokenizer is None:
            raise ProbeError("the model has no tokenizer, so prompts must be token ids")
        return [
            self.tokenizer.encode(prompt)
            if isinstance(prompt, str)
            else self.tokenizer.apply_chat_template(prompt, add_generation_prompt=True, return_dict=False)
            for prompt in prompts
        ]

    def load(
        self,
        model: str,
        arguments: dict[str, Any],
        names: dict[str, str],
        taps: bool,
        early: Any = None,
        window: Any = None,
    ) -> list[Any]:
        #: Settings by module, for what must run in the workers before they build the model; and the layers to load.
        self.early, self.window = early or {}, window
        self.start(model, arguments, names, taps)
        return self.call("describe")

    def port_state(self, model: str, arguments: dict[str, Any]) -> dict[str, Any]:
        return port_state(model, arguments)

    def check_weights(self, model: str, arguments: dict[str, Any], layers: int) -> int:
        """How many files hold them. A model on the Hub would have to be fetched first, so it counts none."""
        checkpoint = find_checkpoint(model, arguments) if Path(model).is_dir() else None
        if checkpoint is None:
            return 0
        checkpoint.require(range(layers))
        return len(set(checkpoint.needed(range(layers)).values()))

    def bank(self, block: str, banks: dict[str, Packed]) -> None:
        self.call("set_bank", block=block, banks=banks)

    def run(self, jobs: list[dict[str, Any]], **settings: Any) -> dict[str, Any]:
        self.call("begin", jobs=jobs, **settings)
        generated = self.generate(jobs)
        workers = self.call("end")
        for error in (error for worker in workers for error in worker["errors"]):
            raise ProbeError(error)
        for block in (block for worker in workers for block in worker["kept"]):
            for rows in filter(None, self.call("take", block=block)):
                self.send({"block": block, "rows": rows})
        seen = [worker for worker in workers if worker["jobs"]][-1]
        results = [
            {"tokens": tokens, "text": self.decode(tokens), **seen["jobs"][job["id"]]}
            for job, tokens in zip(jobs, generated, strict=True)
        ]
        tops = (top for result in results for top in (result["steps"] or {}).get("topIds", []))
        ids = sorted({token for tokens in (*generated, *tops) for token in tokens}) if settings["top_k"] > 1 else []
        return {
            "jobs": results,
            "steps": seen["log"],
            "facts": {block: facts for worker in workers for block, facts in worker["facts"].items()},
            "tokenText": {str(token): text for token in ids if (text := self.decode([token])) is not None},
        }

    def decode(self, tokens: list[int]) -> str | None:
        return None if self.tokenizer is None else str(self.tokenizer.decode(tokens))


def hash_json(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]
