"""The plants of ../sweep/unseen-2.ts. Each is a kernel, which is sound unless `bug` names a way to break it."""

import unseen2_attention as attention
import unseen2_experts as experts
import unseen2_indexer as indexer
import unseen2_paged as paged
import unseen2_rows as rows

UNSEEN_2 = {
    "context-attention": attention.with_context,
    "packed-cache": attention.packed_cache,
    "split-attention": attention.split,
    "stretched-rope": attention.stretched_rope,
    "grouped-experts": experts.grouped,
    "grouped-router": experts.router,
    "shared-stream": experts.shared_stream,
    "hadamard-indexer": indexer.hadamard,
    "page-walk": paged.walk,
    "block-products": rows.products,
    "tiled-norm": rows.norm,
}
