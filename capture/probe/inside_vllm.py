"""The inside of vLLM's `MLAAttention`."""

import inspect
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any

import numpy as np
import torch
from vllm.distributed import get_tp_group
from vllm.forward_context import get_forward_context

from .inside_indexer import indexer_pieces
from .inside_source import Piece, Report, Source, absorb
from .patch import watch
from .step import Step
from .vllm_sparse import metadata_of
from .wire import ProbeError

PLAIN_FP8 = {"fp8": torch.float8_e4m3fn, "fp8_e4m3": torch.float8_e4m3fn, "fp8_e5m2": torch.float8_e5m2}
INDEXER_BYTES = 132
FUSED = "_sparse_indexer_and_attn"


class VllmSource(Source):
    def __init__(self, inner: Any, indexer: Any) -> None:
        self.inner, self.heads, self.device = inner, inner.num_heads, inner.kv_cache.device
        self.index_cache = None if indexer is None else indexer.k_cache
        # The CUDA sparse path fuses the cache write and the indexer, and shows their rows only to this method.
        self.fused = hasattr(inner, FUSED)
        self.entry = inspect.signature(getattr(inner, FUSED if self.fused else "forward"))
        self.latent_name = "kv_c" if self.fused else "kv_c_normed"
        needed = {self.latent_name, "k_pe", *(("index_q_fp8", "index_weights_out") if self.fused else ())}
        if lacking := needed - self.entry.parameters.keys():
            raise ProbeError(f"its attention takes no {', '.join(sorted(lacking))}")
        # Off CUDA, the indexer is a module that calls this one.
        self.index_op = None if indexer is None or self.fused else indexer.indexer_op
        self.width = inner.kv_lora_rank + inner.qk_rope_head_dim
        dtype = inner.kv_cache_dtype
        if getattr(inner.impl, "dcp_world_size", 1) > 1 or getattr(inner, "use_pcp", False):
            raise ProbeError("context parallelism spreads its cache over ranks")
        if getattr(inner, "hisparse_cache", None) is not None:
            raise ProbeError("HiSparse keeps its cache off the device")
        plain = inner.kv_cache.element_size() > 1 or (dtype in PLAIN_FP8 and not torch.version.hip)
        if inner.kv_cache.shape[2:] != ((self.width,) if plain else (656,) if dtype == "fp8_ds_mla" else None):
            raise ProbeError(f"the layout of its cache ({dtype}, {list(inner.kv_cache.shape[1:])}) is not known")
        self.facts = {
            "cache": "plain" if plain else dtype,
            **({"indexerCache": "indexer"} if self.index_cache is not None else {}),
            "latent": inner.kv_lora_rank,
            "softmaxScale": float(inner.impl.scale),
            "cacheScale": float(inner._k_scale_float) if dtype in PLAIN_FP8 else 1.0,
            "queryScale": float(inner._q_scale_float),
        }

    def listen(self, stack: ExitStack, report: Report) -> None:
        def hear(owner: Any, name: str, read: Any) -> None:
            watch(stack, owner, name, lambda *args, **kwargs: report(lambda step: read(step, *args, **kwargs)))

        hear(self.inner.impl, "forward_mqa", self.read_mqa)
        if hasattr(self.inner.impl, "forward_mha"):
            hear(self.inner.impl, "forward_mha", self.read_mha)
        hear(self.inner, FUSED if self.fused else "forward", self.read_kv_input)
        if self.fused:
            hear(self.inner, FUSED, self.read_fused_indexer)
        elif self.index_op is not None:
            hear(self.index_op, "forward", self.read_indexer_op)

    def read_mqa(
        self, _step: Step, result: Any, q: Any, _cache: Any, metadata: Any, *_: Any, **__: Any
    ) -> dict[str, Piece]:
        """Its rows lead the step, unless `sparse_mla_shard_q` gave this rank a share of the prefill rows."""
        query = torch.cat(q, -1) if isinstance(q, tuple) else q
        shard = getattr(metadata_of(self.inner), "shardq", None)
        sharded = shard is not None and metadata is shard.attn_metadata
        rows = (
            np.array((shard.num_decode_tokens + shard.local_token_ids).tolist())
            if shard and sharded
            else np.arange(len(query))
        )
        heads = self.heads * (get_tp_group().world_size if sharded else 1)
        if query.shape != (len(rows), heads, self.width):
            raise ProbeError(f"its kernel got a query of shape {list(query.shape)}")
        output = result[0].reshape(len(rows), heads, self.inner.kv_lora_rank)
        return {"query": Piece(rows, query), "kernelOutput": Piece(rows, output)}

    def read_mha(
        self, step: Step, _result: Any, q: torch.Tensor, *_: Any, output: torch.Tensor, **__: Any
    ) -> dict[str, Piece]:
        """Its rows end the step."""
        weights = getattr(self.inner, "W_UK_T", None)
        if weights is None or output.element_size() == 1:
            raise ProbeError("its prefill kernel's weights or output are packed, so only decode rows are kept")
        rows = np.arange(step.rows - len(q), step.rows)
        return {
            "mhaQuery": Piece(rows, q, lambda query: absorb(query, weights)),
            "mhaOutput": Piece(rows, output.reshape(len(rows), self.heads, -1)),
        }

    def read_kv_input(self, step: Step, _result: Any, *args: Any, **kwargs: Any) -> dict[str, Piece]:
        given = self.entry.bind(*args, **kwargs).arguments
        latent, rope = given[self.latent_name], given["k_pe"]
        if latent is None or rope is None or len(latent) < step.rows:
            return {}
        return {"kvInput": Piece(np.arange(step.rows), torch.cat([latent, rope.flatten(1)], 1))}

    def read_fused_indexer(self, step: Step, _result: Any, *args: Any, **kwargs: Any) -> dict[str, Piece]:
        """The query's scales are folded into the weights. Under sequence parallelism a rank has only some rows."""
        if getattr(getattr(metadata_of(self.inner), "shardq", None), "sequence_parallel", False):
            return {}
        given = self.entry.bind(*args, **kwargs).arguments
        query, weights = given["index_q_fp8"], given["index_weights_out"]
        # A layer that borrows its selection gets placeholders.
        borrows = self.index_cache is None or getattr(self.inner, "skip_topk", False)
        return {} if borrows else indexer_pieces(step, query, weights)

    def read_indexer_op(self, step: Step, _result: Any, *args: Any, **_: Any) -> dict[str, Piece]:
        return indexer_pieces(step, args[1], args[3]) if len(args) == 4 else {}

    def value_weights(self) -> torch.Tensor:
        weights: torch.Tensor = self.inner.W_UV
        return weights.transpose(1, 2)

    def pages(self, request: int, length: int) -> Iterator[tuple[str, torch.Tensor]]:
        """Found by the block table, as the kernel finds them, so that a write to the wrong slot shows."""
        metadata, cache = metadata_of(self.inner), self.inner.kv_cache
        if getattr(metadata, "block_table", None) is not None:
            table = metadata.block_table[request]
        elif request < metadata.num_decodes:
            table = metadata.decode.block_table[request]
        else:
            table = metadata.prefill.block_table[request - metadata.num_decodes]
        table = table[: -(-length // cache.shape[1])].long()
        yield "kvPages", cache[table].view(PLAIN_FP8.get(self.inner.kv_cache_dtype, cache.dtype))
        if self.index_cache is None:
            return
        index, slots = self.index_cache, get_forward_context().slot_mapping
        if index.kv_cache.shape[1:] != (cache.shape[1], INDEXER_BYTES) or getattr(index, "uses_shuffled_layout", False):
            raise ProbeError("the layout of its indexer's cache is not known")
        if not torch.equal(slots[index.prefix], slots[self.inner.layer_name]):
            raise ProbeError("its indexer's cache has a block table of its own")
        yield "indexerPages", index.kv_cache[table]
