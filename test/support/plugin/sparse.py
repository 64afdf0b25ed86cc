"""A stand-in for vLLM's CUDA sparse MLA, in plain torch, under the real scheduler and block tables.

It has an fp8_ds_mla cache, an indexer with its own cache on every fourth layer, one top-k buffer for all layers, and,
with `shardFrom`, the token sharding of `sparse_mla_shard_q`. test/capture/probe/cuda.test.ts checks the names and
signatures here against vLLM's source.
"""

import copy
import types
from dataclasses import dataclass

import torch
from inside_faults import inner_of
from vllm.distributed import get_tp_group
from vllm.forward_context import get_forward_context

FP8 = torch.float8_e4m3fn


@dataclass
class ShardQMetadata:
    num_decode_tokens: int
    num_tokens_per_rank: list
    token_ids: torch.Tensor
    attn_metadata: object

    @property
    def local_token_ids(self):
        return self.token_ids.split(self.num_tokens_per_rank)[get_tp_group().rank_in_group]


class DeepseekV32IndexerCache:
    def __init__(self, prefix):
        self.prefix, self.kv_cache = prefix, None


def quantize(values):
    tiles = values.float().unflatten(-1, (-1, 128))
    scales = 2 ** (tiles.abs().amax(-1) / 448).clamp(min=1e-4).log2().ceil()
    return (tiles / scales[..., None]).to(FP8).flatten(-2).view(torch.uint8), scales


class FlashMLASparseImpl:
    def __init__(self, scale, topk_indices_buffer):
        self.scale, self.topk_indices_buffer, self.fault = scale, topk_indices_buffer, None

    def forward_mqa(self, q, kv_c_and_k_pe_cache, attn_metadata, layer):
        q = torch.cat(q, -1) if isinstance(q, tuple) else q
        picks = self.topk_indices_buffer[attn_metadata.topk_start :][: len(q)].long()
        size = kv_c_and_k_pe_cache.shape[1]
        pages = attn_metadata.block_table[attn_metadata.req_id_per_token].gather(1, picks.clamp(min=0) // size)
        rows = kv_c_and_k_pe_cache[pages - (self.fault == "page-off-by-one") * 1, picks % size]
        tiles = rows[..., :512].view(FP8).float().unflatten(-1, (4, 128))
        latent = (tiles * rows[..., 512:528].contiguous().view(torch.float32)[..., None]).flatten(-2)
        keys = torch.cat([latent, rows[..., 528:].contiguous().view(torch.bfloat16).float()], -1)
        logits = torch.einsum("rhd,rkd->rhk", q.float(), keys) * self.scale
        if self.fault != "empty-slots":
            logits = logits.masked_fill(picks[:, None] < 0, -torch.inf)
        return (logits.softmax(-1).to(q.dtype).float() @ latent).to(q.dtype), None


class DeepseekV32Attention:
    """Its methods replace those of the layer's `MLAAttention`."""

    def bind_kv_cache(self, kv_cache):
        pages = min(512, len(kv_cache)), 16
        self.kv_cache, self.kv_cache_dtype = torch.zeros(*pages, 656, dtype=torch.uint8), self.cache_name
        self.impl = self.sparse_impl
        if self.indexer:
            self.indexer.k_cache.kv_cache = torch.zeros(*pages, 132, dtype=torch.uint8)

    def forward(self, q, kv_c_normed, k_pe, output_shape=None, **_):
        output = q.new_zeros(output_shape)
        if get_forward_context().attn_metadata:
            q_nope, q_pe = q.split([self.qk_nope_head_dim, 64], -1)
            ql_nope = torch.einsum("rhn,hnl->rhl", q_nope, self.W_UK_T)
            positions, indexing = self.now["positions"], index_query(self, kv_c_normed, k_pe[:, 0])
            self._sparse_indexer_and_attn(positions, *indexing, kv_c_normed, k_pe[:, 0], ql_nope, q_pe, output)
        return output

    def _sparse_indexer_and_attn(self, positions, index_q_fp8, index_weights_out, kv_c, k_pe, ql_nope, mqa_q, output):
        context, group = get_forward_context(), get_tp_group()
        metadata, slots = context.attn_metadata[self.layer_name], context.slot_mapping[self.layer_name].long()
        describe_step(metadata, self.shard_from)
        codes, scales = quantize(kv_c)
        if self.impl.fault == "scale-block":
            scales[:, 2] *= 2
        self.kv_cache[slots // 16, slots % 16] = torch.cat([codes, as_bytes(scales), as_bytes(k_pe)], 1)
        if self.indexer:
            context.slot_mapping[self.indexer.k_cache.prefix] = context.slot_mapping[self.layer_name]
            keys = torch.cat([k_pe, kv_c[:, :64]], 1)
            select(self, index_q_fp8, index_weights_out, keys, positions, slots, metadata)
        shard = metadata.shardq
        if shard is None:
            attended = self.impl.forward_mqa((ql_nope, mqa_q), self.kv_cache, metadata, self)[0]
        else:
            first, heads = shard.num_decode_tokens, self.num_heads
            query, own = torch.cat([ql_nope, mqa_q], -1), first + shard.local_token_ids
            attended = torch.zeros(len(query), heads * group.world_size, 512)
            all_heads = group.all_gather(query.contiguous(), 1)[own]
            attended[own] = self.impl.forward_mqa(all_heads, self.kv_cache, shard.attn_metadata, self)[0].float()
            attended = group.all_gather(attended[None], 0).sum(0)[:, group.rank_in_group * heads :][:, :heads]
            if first:
                decoding = copy.copy(metadata)
                decoding.req_id_per_token = metadata.req_id_per_token[:first]
                attended[:first] = self.impl.forward_mqa(query[:first], self.kv_cache, decoding, self)[0]
        output[:] = torch.einsum("rhl,hlv->rhv", attended.to(output.dtype), self.W_UV).flatten(1)


def as_bytes(values):
    return values.contiguous().view(torch.uint8)


def describe_step(metadata, shard_from):
    """Adds the fields of `SparseMLACommonMetadata` to the dense backend's metadata."""
    tables = [part.block_table for part in (metadata.decode, metadata.prefill) if part]
    metadata.block_table, metadata.topk_start, metadata.shardq = torch.cat(tables).long(), 0, None
    lengths, first = metadata.query_start_loc.diff(), metadata.num_decode_tokens
    metadata.req_id_per_token = torch.arange(len(lengths)).repeat_interleave(lengths)
    prefill = torch.arange(metadata.num_actual_tokens - first)
    if shard_from and len(prefill) >= shard_from:
        early_or_late = (prefill * 4 // len(prefill)) % 3 == 0
        shares = [prefill[early_or_late], prefill[~early_or_late]]
        own = copy.copy(metadata)
        metadata.shardq = ShardQMetadata(first, [len(share) for share in shares], torch.cat(shares), own)
        own.topk_start, own.req_id_per_token = first, own.req_id_per_token[first + metadata.shardq.local_token_ids]


def index_query(inner, kv_c, k_pe):
    """Two fp8 heads, with their scales folded into the weights. They are opposites, so the relu ties no scores."""
    if not inner.indexer:
        return None, None
    query = torch.cat([k_pe, kv_c[:, :64]], 1)
    codes, scales = quantize(torch.stack([query, -query], 1))
    return codes.view(FP8), scales[..., 0] * torch.tensor([1, -1])


def select(inner, query, weights, keys, positions, slots, metadata):
    """Writes the indexer's keys, and ranks each row's earlier rows."""
    pages, buffer = inner.indexer.k_cache.kv_cache.flatten(1), inner.impl.topk_indices_buffer
    codes, scales = quantize(keys.roll(1, 0) if inner.impl.fault == "indexer-keys" else keys)
    held_codes, held_scales = pages[:, :2048].unflatten(1, (16, 128)), pages[:, 2048:].unflatten(1, (16, 4))
    held_codes[slots // 16, slots % 16], held_scales[slots // 16, slots % 16] = codes, as_bytes(scales)
    table = metadata.block_table[:, : max(buffer.shape[1], int(positions.max())) // 16 + 1]
    held = (held_codes[table].view(FP8).float() * held_scales[table].view(torch.float32)).flatten(1, 2)
    by_head = torch.einsum("rhd,qkd->rqhk", query.float(), held)[torch.arange(len(keys)), metadata.req_id_per_token]
    scores = (weights[..., None] * by_head.relu()).sum(1)
    if inner.impl.fault == "bfloat16-scores":  # No fault: vLLM's default on SM100.
        scores = (weights[..., None] * by_head.relu()).bfloat16().sum(1).float()
    if inner.impl.fault == "lost-pick":
        scores[positions >= buffer.shape[1], 30] = -1e30
    best = scores.masked_fill(torch.arange(scores.shape[1]) > positions[:, None], -torch.inf).topk(buffer.shape[1])
    picks = best.indices.masked_fill(best.values.isinf(), -1)
    if shard := metadata.shardq:
        picks = torch.cat([picks[: shard.num_decode_tokens], picks[shard.num_decode_tokens + shard.local_token_ids]])
    buffer[: len(picks)] = picks


def make_sparse(layers, settings, now):
    buffer = torch.full((4096, settings["topk"]), -1, dtype=torch.int32)
    for index, layer in enumerate(layers):
        inner = inner_of(layer.self_attn)
        cache = DeepseekV32IndexerCache(f"{inner.layer_name}.indexer")
        inner.indexer = layer.self_attn.indexer = None if index % 4 else types.SimpleNamespace(k_cache=cache)
        inner.sparse_impl = FlashMLASparseImpl(inner.impl.scale, buffer)
        inner.now, inner.shard_from = now, settings.get("shardFrom")
        inner.cache_name = settings.get("cacheName", "fp8_ds_mla")
        for name in ("bind_kv_cache", "forward", "_sparse_indexer_and_attn"):
            setattr(inner, name, types.MethodType(getattr(DeepseekV32Attention, name), inner))
