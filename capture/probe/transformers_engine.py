"""Drives the reference implementation: one case at a time, with chunked prefill."""

from typing import Any

import torch
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoTokenizer,
    DynamicCache,
)

from .engine import BaseEngine
from .ranks import Ranks
from .recorder import Recorder
from .structure import find_parts, parameters_of
from .transformers_blocks import find_blocks
from .transformers_window import load_window
from .window import open_window

LOADER_ARGUMENTS = (
    "dtype",
    "attn_implementation",
    "experts_implementation",
    "device_map",
    "revision",
    "trust_remote_code",
)


class Engine(BaseEngine):
    def read_model(self, model: str, arguments: dict[str, Any]) -> tuple[Any, Any]:
        where = {name: arguments[name] for name in ("revision", "trust_remote_code") if name in arguments}
        where.setdefault("trust_remote_code", False)
        self.config = AutoConfig.from_pretrained(model, **where, **arguments.get("hf_overrides", {}))
        if arguments.get("skip_tokenizer_init"):
            return self.config, None
        return self.config, AutoTokenizer.from_pretrained(arguments.get("tokenizer") or model, **where)

    def outline(self, model: str, arguments: dict[str, Any], names: dict[str, str]) -> list[dict[str, Any]] | None:
        """The model's parts, built without weights. None for a model that only another engine knows."""
        try:
            config, _ = self.read_model(model, arguments | {"skip_tokenizer_init": True})
            with torch.device("meta"):
                trust = arguments.get("trust_remote_code", False)
                empty = auto_class(config).from_config(config, trust_remote_code=trust)
        except ValueError:
            return None
        return [part.describe() for part in find_parts(empty, config.get_text_config(), names)]

    def start(self, model: str, arguments: dict[str, Any], names: dict[str, str], taps: bool) -> None:
        self.model = self.load_weights(model, arguments, names)
        self.chunk = arguments.get("max_num_batched_tokens", 2048)
        config = self.config.get_text_config()
        self.parts = find_parts(self.model, config, names) if taps else []
        self.recorder = Recorder(find_blocks(self.parts, config), Ranks())

    def load_weights(self, model: str, arguments: dict[str, Any], names: dict[str, str]) -> Any:
        given = {name: arguments[name] for name in LOADER_ARGUMENTS if name in arguments}
        layers, folder = open_window(model, arguments, self.window) if self.window else (None, model)

        def load() -> Any:
            return auto_class(self.config).from_pretrained(folder, config=self.config, **given).eval()

        count = self.config.get_text_config().num_hidden_layers
        loaded = load_window(load, count, names, layers, last_logits) if layers else load()
        return loaded.float() if "dtype" not in given and needs_float32(loaded) else loaded

    def call(self, method: str, **arguments: Any) -> list[Any]:
        return [self.describe_model() if method == "describe" else getattr(self.recorder, method)(**arguments)]

    def describe_model(self) -> dict[str, Any]:
        config = self.model.config
        quantization = getattr(config, "quantization_config", None)
        return {
            **self.recorder.describe_parts(self.parts),
            "handsOnSelection": True,
            "provenance": {
                "engine": {
                    "dtype": str(self.model.dtype).removeprefix("torch."),
                    "quantization": quantization and str(getattr(quantization, "quant_method", "unknown")),
                    "max_num_batched_tokens": self.chunk,
                    "device": self.model.device.type,
                },
                "chosen": {
                    "model": f"transformers.{type(self.model).__name__}",
                    "attention": config._attn_implementation,
                    "moe": getattr(config, "_experts_implementation", None),
                },
            },
        }

    def limit(self, rows: int | None, requests: int | None) -> bool:
        """It runs one request at a time, whatever the limit."""
        self.chunk = rows or self.chunk
        return rows is not None

    def generate(self, jobs: list[dict[str, Any]]) -> list[list[int]]:
        with torch.inference_mode():
            return [self.generate_one(job) for job in jobs]

    def generate_one(self, job: dict[str, Any]) -> list[int]:
        cache, ids, seen = DynamicCache(config=self.model.config), list(job["prompt"]), 0
        while len(ids) < len(job["prompt"]) + job["steps"]:
            chunk = ids[seen : seen + self.chunk]
            self.recorder.enter_step([job["id"]], [0, len(chunk)], torch.arange(seen, seen + len(chunk)), len(chunk))
            logits = last_logits(self.model, chunk, cache)
            self.recorder.read_logits(logits)
            seen += len(chunk)
            if seen == len(ids):
                ids.append(int(logits.argmax()))
        return ids[len(job["prompt"]) :]


def auto_class(config: Any) -> Any:
    """A model that also takes images may have no class for text alone."""
    kind = type(config)
    takes_images = kind in MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and kind not in MODEL_FOR_CAUSAL_LM_MAPPING
    return AutoModelForImageTextToText if takes_images else AutoModelForCausalLM


def last_logits(model: Any, tokens: list[int], cache: Any, count: int = 1) -> Any:
    # Models swallow a cache under the wrong name, and then forget each step.
    name = "cache_params" if "cache_params" in parameters_of(model) else "past_key_values"
    inputs = torch.tensor([tokens], device=model.device)
    return model(inputs, **{name: cache}, use_cache=True, logits_to_keep=count).logits[0, -count:]


def needs_float32(model: Any) -> bool:
    """Transformers keeps some weights in float32, and for DeepSeek-V4 then multiplies them with bfloat16 rows."""
    if len({weight.dtype for weight in model.parameters()} & {torch.float32, torch.bfloat16, torch.float16}) < 2:
        return False
    try:
        with torch.inference_mode():
            last_logits(model, [0], DynamicCache(config=model.config))
    except RuntimeError as error:
        return "dtype" in str(error)
    return False
