"""Computes in float32 from the checkpoint alone: all cases go through one layer, and then the next is read."""

import gc
from functools import partial
from typing import Any

import torch
from torch import nn
from transformers import DynamicCache
from transformers.utils import logging

from . import transformers_engine
from .checkpoint import Checkpoint
from .exact_weights import ExactWeights
from .paused import Call, Paused, pause_at, unpaused
from .ranks import Ranks
from .recorder import Recorder
from .skeleton import Skeleton
from .structure import children_around, find_layers, find_parts, layer_parts
from .transformers_blocks import find_blocks
from .wire import Packed, ProbeError

BUILD_ARGUMENTS = ("attn_implementation", "experts_implementation", "trust_remote_code")


class Engine(transformers_engine.Engine):
    def start(self, model: str, arguments: dict[str, Any], names: dict[str, str], taps: bool) -> None:
        logging.disable_progress_bar()
        torch.backends.cudnn.allow_tf32 = False
        self.text, self.names, self.chunk = self.config.get_text_config(), names, None
        self.device = torch.device(arguments.get("device") or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.weights = read_weights(model, arguments, self.config)
        given = {name: arguments[name] for name in BUILD_ARGUMENTS if name in arguments}
        build = partial(
            transformers_engine.auto_class(self.config).from_config, self.config, dtype=torch.float32, **given
        )
        self.skeleton = Skeleton(build, self.weights, self.device)
        self.model = self.skeleton.model
        self.parts = find_parts(self.model, self.text, names) if taps else []
        self.recorder = Recorder(find_blocks(self.parts, self.text), Ranks(), device=self.device)
        self.banks: dict[str, dict[str, Packed]] = {}
        self.taps = taps
        self.pause_model(find_layers(self.model, self.text.num_hidden_layers, names))
        # Garbage is collected after every layer, and the libraries' objects would take most of that time.
        gc.freeze()

    def pause_model(self, layers: nn.Module) -> None:
        """Every module with weights is read when it is called, so a tower for images never is."""
        paths = {module: path for path, module in self.model.named_modules()}
        self.layers = {paths[layer]: index for index, layer in enumerate(layers.children())}
        outer = (path for path, module in children_around(self.model, {layers}) if paths[module] == path)
        paused = {*self.layers, *outer} - {paths[layers]}
        for path in paused:
            pause_at(self.model.get_submodule(path), path)
        loose = set(self.skeleton.blanks).difference(*map(self.skeleton.names_in, paused))
        for name, value in self.skeleton.load(sorted(loose)).items():
            self.skeleton.put(name, value)

    def describe_model(self) -> dict[str, Any]:
        described = super().describe_model()
        described["provenance"]["engine"] |= {"quantization": self.weights.method, "reference": True}
        binary = self.weights.binary_scales()
        for block in (block for block in described["blocks"] if block["layer"] in binary):
            block["binaryScales"] = True
        return described

    def bank(self, block: str, banks: dict[str, Packed]) -> None:
        self.banks[block] = banks

    def run(self, jobs: list[dict[str, Any]], **settings: Any) -> dict[str, Any]:
        """Each layer is a pass of its own, whose rows leave before the next layer is read."""
        caches = [DynamicCache(config=self.model.config) for _ in jobs]
        self.passes = [Paused(partial(self.forward, job, cache)) for job, cache in zip(jobs, caches, strict=True)]
        empty = DynamicCache(config=self.model.config).layers
        facts: dict[str, Any] = {}
        while isinstance(call := self.passes[0].state, Call):
            self.module = unpaused(self.skeleton.loaded_copy(call.path))
            layer = self.layers.get(call.path)
            parts = layer_parts(self.module, layer, self.text.hidden_size, self.names) if layer is not None else []
            self.record(find_blocks(parts if self.taps else [], self.text))
            facts |= super().run(jobs, **settings | {"top_k": 1})["facts"]
            for cache in caches if layer is not None and layer < len(empty) else ():
                cache.layers[layer] = empty[layer]
            del parts, self.module
            self.record([])
            # Hooks and their modules refer to each other.
            gc.collect()
            if layer is not None:
                print(f"goldens: layer {layer + 1} of {len(self.layers)} is done", flush=True)
        return super().run(jobs, **settings) | {"facts": facts}

    def record(self, blocks: list[Any]) -> None:
        self.recorder = Recorder(blocks, Ranks(), device=self.device)
        for block in (block for block in blocks if block.name in self.banks):
            self.recorder.set_bank(block.name, self.banks[block.name])

    def forward(self, job: dict[str, Any], cache: Any) -> Any:
        tokens = job["prompt"] + job["forced"][:-1]
        return transformers_engine.last_logits(self.model, tokens, cache, job["steps"])

    def generate(self, jobs: list[dict[str, Any]]) -> list[list[int]]:
        with torch.inference_mode():
            for job, paused in zip(jobs, self.passes, strict=True):
                prompt, state = len(job["prompt"]), paused.state
                if isinstance(state, Call):
                    self.enter(job, 0, prompt + job["steps"] - 1)
                    result = self.module(*state.args, **state.kwargs)
                    self.recorder.leave_step()
                    paused.resume(result)
                    continue
                for step, logits in enumerate(state):
                    self.enter(job, prompt + step - 1 if step else 0, prompt + step)
                    self.recorder.read_logits(logits[None])
        return [job["forced"] for job in jobs]

    def enter(self, job: dict[str, Any], first: int, stop: int) -> None:
        self.recorder.enter_step([job["id"]], [0, stop - first], torch.arange(first, stop), stop - first)


def read_weights(model: str, arguments: dict[str, Any], config: Any) -> ExactWeights:
    settings = (getattr(own, "quantization_config", None) for own in (config, config.get_text_config()))
    checkpoint = Checkpoint(model, arguments)
    if not checkpoint.files:
        raise ProbeError(f"a reference reads safetensors files, and {model} has none")
    weights = ExactWeights(checkpoint, next(filter(None, settings), {}))
    checkpoint.require(range(config.get_text_config().num_hidden_layers))
    return weights
