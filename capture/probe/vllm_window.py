"""Makes vLLM build only some layers, by the means that it has for a pipeline stage."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from itertools import groupby
from typing import Any

from torch import nn
from vllm.distributed import utils as distributed
from vllm.model_executor.model_loader.base_loader import BaseModelLoader
from vllm.model_executor.models import utils as models

from .patch import replace, watch
from .window import bridge_gaps


def set_up(layers: list[int], folder: str) -> None:
    load = BaseModelLoader.load_model

    def load_window(loader: Any, vllm_config: Any, model_config: Any, *args: Any, **kwargs: Any) -> Any:
        # A draft model is loaded later, and whole.
        BaseModelLoader.load_model = load
        with ExitStack() as stack:
            count = model_config.hf_text_config.num_hidden_layers
            builder = Builder(stack, [layer for layer in layers if layer < count], count)
            if model_config.using_transformers_backend():
                builder.narrow_transformers_backend()
            if prepare := getattr(loader, "_prepare_weights", None):
                # A model that builds its layers by other means has them all, and needs all their weights.
                def prepare_window(model: str, *rest: Any, **named: Any) -> Any:
                    return prepare(folder if builder.built and model == model_config.model else model, *rest, **named)

                replace(stack, loader, "_prepare_weights", prepare_window)
            model = load(loader, vllm_config, model_config, *args, **kwargs)
        if builder.built:
            bridge_gaps(builder.built, layers)
        return model

    BaseModelLoader.load_model = load_window


class Builder:
    def __init__(self, stack: ExitStack, layers: list[int], count: int) -> None:
        self.stack, self.layers, self.count = stack, layers, count
        self.span = (layers[0], layers[-1] + 1)
        self.built: nn.ModuleList | None = None
        self.is_building = True
        stack.callback(setattr, self, "is_building", False)
        self.whole_layers = models.make_layers
        self.override(distributed.get_pp_indices, lambda *_, **__: self.span)
        self.override(models.make_layers, self.make_layers)

    def override(self, original: Callable[..., Any], narrow: Callable[..., Any]) -> None:
        """Modules import these functions by name, before now and later. A list of another length is not the decoder."""

        def choose(num_hidden_layers: int, *args: Any, **kwargs: Any) -> Any:
            chosen = narrow if self.is_building and num_hidden_layers == self.count else original
            return chosen(num_hidden_layers, *args, **kwargs)

        for module in list(sys.modules.values()):
            if getattr(module, "__dict__", {}).get(original.__name__) is original:
                setattr(module, original.__name__, choose)

    def make_layers(self, count: int, layer_fn: Callable[..., nn.Module], prefix: str) -> Any:
        def make(prefix: str) -> nn.Module:
            is_wanted = int(prefix.rpartition(".")[2]) in self.layers
            return layer_fn(prefix=prefix) if is_wanted else models.PPMissingLayer()

        start, end, self.built = self.whole_layers(count, make, prefix)
        return start, end, self.built

    def narrow_transformers_backend(self) -> None:
        """It builds all layers with no weights, and on a single stage would then drop none."""
        from vllm.model_executor.models.transformers.base import Base

        def drop_layers(_result: Any, model: Any) -> None:
            lists = (own for own in model.model.get_decoder().children() if isinstance(own, nn.ModuleList))
            self.built = next(own for own in lists if len(own) == self.count)
            for index in set(range(self.count)) - set(self.layers):
                self.built[index] = models.PPMissingLayer()

        def attend_by_spans(model: Any, *args: Any, **kwargs: Any) -> None:
            whole = self.span
            for _, run in groupby(enumerate(self.layers), lambda pair: pair[1] - pair[0]):
                span = [layer for _, layer in run]
                self.span = (span[0], span[-1] + 1)
                attend(model, *args, **kwargs)
            self.span = whole

        attend = Base._create_attention_instances
        watch(self.stack, Base, "pipeline_parallel", drop_layers)
        replace(self.stack, Base, "_create_attention_instances", attend_by_spans)
