"""The inside of transformers' MLA, which expands its cache and attends head by head."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers
from transformers.modeling_utils import ALL_ATTENTION_FUNCTIONS

from .inside_indexer import listen_to_products
from .inside_source import Piece, Report, Source, absorb
from .patch import replace, watch
from .wire import ProbeError


class TransformersSource(Source):
    def __init__(self, module: Any) -> None:
        weight, nope = module.kv_b_proj.weight, module.qk_nope_head_dim
        if weight.element_size() == 1 or not weight.is_floating_point():
            raise ProbeError("its up-projection is quantized")
        self.module, self.heads, self.device = module, module.num_heads, weight.device
        by_head = weight.detach().unflatten(0, (self.heads, -1))
        self.keys_up: torch.Tensor = by_head[:, :nope]
        self.values_up: torch.Tensor = by_head[:, nope:]
        self.facts = {
            "cache": "plain",
            **({"indexerCache": "plain"} if getattr(module, "indexer", None) is not None else {}),
            "latent": module.kv_lora_rank,
            "softmaxScale": float(module.scaling),
            "cacheScale": 1.0,
            "queryScale": 1.0,
        }

    def listen(self, stack: ExitStack, report: Report) -> None:
        look_up, one_call = ALL_ATTENTION_FUNCTIONS.get_interface, stack.enter_context(ExitStack())

        def attend(kernel: Any, module: Any, query: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
            result = kernel(module, query, *args, **kwargs)
            if module is self.module:
                report(lambda _: self.read_kernel(query[0].transpose(0, 1), result[0][0]))
            return result

        def written(_result: Any, latent: torch.Tensor, rope: torch.Tensor, *_: Any, **__: Any) -> None:
            report(lambda step: {"kvInput": Piece(np.arange(step.rows), torch.cat([latent, rope], -1)[0, 0])})

        def entered(_module: Any, _args: Any, kwargs: dict[str, Any]) -> None:
            self.cache = kwargs["past_key_values"]
            watch(one_call, self.cache, "update", written)

        replace(stack, ALL_ATTENTION_FUNCTIONS, "get_interface", lambda *names: partial(attend, look_up(*names)))
        stack.enter_context(self.module.register_forward_pre_hook(entered, with_kwargs=True))
        stack.enter_context(self.module.register_forward_hook(lambda *_: one_call.close()))
        if "indexerCache" in self.facts:
            listen_to_products(stack, self.module.indexer, report)

    def read_kernel(self, query: torch.Tensor, output: torch.Tensor) -> dict[str, Piece]:
        rows = np.arange(len(query))
        return {
            "mhaQuery": Piece(rows, query, lambda kept: absorb(kept, self.keys_up)),
            "mhaOutput": Piece(rows, output[..., : self.values_up.shape[1]]),
        }

    def value_weights(self) -> torch.Tensor:
        return self.values_up

    def pages(self, _request: int, length: int) -> Iterator[tuple[str, torch.Tensor]]:
        """Its cache has no pages, so each position is one."""
        held = self.cache.layers[self.module.layer_idx]
        if held.keys.shape[1::2] != (1, self.module.kv_lora_rank):
            raise ProbeError(
                f"transformers {transformers.__version__} caches this model's expanded keys and values, "
                "not its latent rows. Sparse attention needs transformers 5.18 or later"
            )
        yield "kvPages", torch.cat([held.keys, held.values], -1)[0, 0, :length, None]
        if "indexerCache" in self.facts:
            yield "indexerPages", held.indexer_keys[0, :length, None]
