"""Drives the reference implementation: one case at a time, with chunked prefill."""

import functools
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import nn
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, DynamicCache

from .blocks import Block, find_modules, find_with
from .engine import BaseEngine
from .inside_transformers import TransformersSource
from .ranks import Ranks
from .recorder import Recorder
from .router import Routed, Router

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

    def start(self, model: str, arguments: dict[str, Any], names: dict[str, str], taps: bool) -> None:
        given = {name: arguments[name] for name in LOADER_ARGUMENTS if name in arguments}
        self.model = AutoModelForCausalLM.from_pretrained(model, config=self.config, **given).eval()
        self.chunk = arguments.get("max_num_batched_tokens", 2048)
        config = self.config.get_text_config()
        modules = find_modules(self.model, config.num_hidden_layers, names) if taps else []
        self.recorder = Recorder([make_block(*found, config) for found in modules], Ranks())

    def call(self, method: str, **arguments: Any) -> list[Any]:
        return [self.describe_model() if method == "describe" else getattr(self.recorder, method)(**arguments)]

    def describe_model(self) -> dict[str, Any]:
        config = self.model.config
        quantization = getattr(config, "quantization_config", None)
        return {
            "stage": 0,
            "blocks": [{"layer": block.layer, "site": block.site, **block.facts} for block in self.recorder.blocks],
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

    def generate(self, jobs: list[dict[str, Any]]) -> list[list[int]]:
        with torch.inference_mode():
            return [self.generate_one(job) for job in jobs]

    def generate_one(self, job: dict[str, Any]) -> list[int]:
        cache, ids, seen = DynamicCache(config=self.model.config), list(job["prompt"]), 0
        while len(ids) < len(job["prompt"]) + job["steps"]:
            chunk = ids[seen : seen + self.chunk]
            self.recorder.enter_step([job["id"]], [0, len(chunk)], torch.arange(seen, seen + len(chunk)), len(chunk))
            inputs = torch.tensor([chunk], device=self.model.device)
            logits = self.model(inputs, past_key_values=cache, use_cache=True, logits_to_keep=1).logits[:, -1]
            self.recorder.read_logits(logits)
            seen += len(chunk)
            if seen == len(ids):
                ids.append(int(logits.argmax()))
        return ids[len(job["prompt"]) :]


def make_block(layer: int, kind: str, module: nn.Module, config: Any) -> Block:
    if kind == "mlp":
        return Block(layer, kind, module, find_router(module))
    inside = functools.cache(functools.partial(TransformersSource, module)) if hasattr(module, "kv_b_proj") else None
    if not hasattr(module, "indexer"):
        return Block(layer, kind, module, inside=inside)

    def selection(result: Any) -> torch.Tensor:
        picks = result[2][0]
        return nn.functional.pad(picks, (0, config.index_topk - picks.shape[1]), value=-1)

    return Block(layer, kind, module, selection=selection, inside=inside, facts={"indexer": module.indexer is not None})


def find_router(module: nn.Module) -> Router | None:
    """Every MoE family has a router module that returns logits, weights and ids."""
    gate = find_with(module, "top_k", "num_experts", "weight")
    if gate is None:
        return None

    def listen(stack: ExitStack, report: Callable[[Routed], None]) -> None:
        stack.enter_context(gate.register_forward_hook(lambda _m, _a, out: report(Routed(out[0], out[2], out[1]))))

    bias = getattr(gate, "e_score_correction_bias", None)
    groups, top_groups = getattr(gate, "num_group", None) or 1, getattr(gate, "topk_group", None) or 1
    return Router(
        gate.num_experts, gate.top_k, "softmax" if bias is None else "sigmoid", bias, groups, top_groups, listen
    )
