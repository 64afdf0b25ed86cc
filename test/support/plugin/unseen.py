"""The plants of ../sweep/unseen.ts. Each is a kernel, which is sound unless `bug` names a way to break it."""

import unseen_attention as attention
import unseen_experts as experts
import unseen_indexer as indexer
import unseen_paged as paged
import unseen_rows as rows

UNSEEN = {
    "absorbed-decode": attention.absorbed_decode,
    "cache-read": attention.cache_read,
    "cache-write": attention.cache_write,
    "flash-attention": attention.flash,
    "merged-attention": attention.merged,
    "rope-table": attention.rope_table,
    "fused-experts": experts.fused,
    "fused-router": experts.router,
    "fused-indexer": indexer.fused,
    "borrowed-picks": indexer.borrowed,
    "shuffled-picks": indexer.shuffled,
    "paged-decode": paged.decode,
    "paged-write": paged.write,
    "fused-norm": rows.norm,
    "latent-norm": rows.latent_norm,
    "scaled-product": rows.scaled_product,
    "split-k": rows.split_k,
}
