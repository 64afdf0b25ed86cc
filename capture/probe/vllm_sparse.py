"""A step's attention metadata, and the indexer's selection in the order of the step's rows."""

from typing import Any

import torch
from vllm.distributed import get_tp_group
from vllm.forward_context import get_forward_context


def metadata_of(inner: Any) -> Any:
    metadata = get_forward_context().attn_metadata
    # With speculative decoding it is a list, and the model's own comes first.
    return (metadata[0] if isinstance(metadata, list) else metadata)[inner.layer_name]


def read_selection(inner: Any) -> torch.Tensor:
    """Under `sparse_mla_shard_q` a rank's buffer holds the decode rows, then only that rank's prefill rows."""
    buffer: torch.Tensor = inner.impl.topk_indices_buffer
    # A graph's pieces are captured without metadata, and from batches too small to be sharded.
    shard = getattr(metadata_of(inner), "shardq", None) if get_forward_context().attn_metadata else None
    if shard is None:
        return buffer
    first, counts, group = shard.num_decode_tokens, shard.num_tokens_per_rank, get_tp_group()
    own = buffer[first : first + counts[group.rank_in_group]]
    padded = torch.nn.functional.pad(own, (0, 0, 0, max(counts) - len(own)))
    # Every collective moves float32, and it holds any position exactly.
    shares = group.all_gather(padded.float(), 0).chunk(len(counts))
    whole = buffer.new_empty(first + sum(counts), buffer.shape[1])
    whole[:first] = buffer[:first]
    whole[first + shard.token_ids.long()] = torch.cat([share[:n] for share, n in zip(shares, counts, strict=True)]).to(
        buffer.dtype
    )
    return whole
