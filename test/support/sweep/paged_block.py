"""Gives a transformers MLA block the cache write and decode kernel of vLLM's, so that their plants can run in it."""

from types import SimpleNamespace

import torch
from unseen_attention import scores_of, serve

PAGE = 16


class PagedBlock(torch.nn.Module):
    def __init__(self, block):
        super().__init__()
        self.impl = SimpleNamespace(scale=block.scaling, kv_lora_rank=block.kv_lora_rank, forward_mqa=self.attend)
        self.impl.do_kv_cache_update = self.write
        self.overwrites, self.kv_cache, tables = False, None, {}
        expand, nope = block.expand_kv, block.qk_nope_head_dim

        def enter(_block, _args, kwargs):
            cache = kwargs["past_key_values"]
            self.kv_cache = tables.setdefault(
                cache, torch.zeros(64, PAGE, block.kv_lora_rank + block.qk_rope_head_dim).bfloat16()
            )
            self.slots = kwargs["position_ids"][0]

        def expand_kv(latent, rope):
            self.impl.do_kv_cache_update(latent[0, 0, self.slots], rope[0, 0, self.slots, None])
            if self.overwrites and self.slots[0] == 0 and len(self.slots) > 40:
                self.kv_cache[0] = self.kv_cache[1]
            return expand(latent, rope)

        def kernel(query, keys, values, visible):
            if len(visible) > 1:
                return scores_of(block, query, keys, visible).softmax(-1) @ values
            up = block.kv_b_proj.weight.float().unflatten(0, (block.num_heads, -1))
            query = torch.cat([query[..., :nope] @ up[:, :nope], query[..., nope:]], -1).transpose(0, 1).bfloat16()
            decode = SimpleNamespace(block_table=torch.arange(len(self.kv_cache))[None], seq_lens=self.slots + 1)
            attended, _ = self.impl.forward_mqa(query, self.kv_cache, SimpleNamespace(decode=decode), None)
            return attended.float().transpose(0, 1) @ up[:, nope:].mT

        block.register_forward_pre_hook(enter, with_kwargs=True)
        block.expand_kv = expand_kv
        serve(block, kernel)

    def write(self, latent, rope):
        self.kv_cache.flatten(0, 1)[self.slots] = torch.cat([latent, rope[:, 0]], -1)

    def attend(self, query, cache, metadata, _layer):
        keys = cache.flatten(0, 1)[: int(metadata.decode.seq_lens)].float()
        return (query.float() @ keys.T * self.impl.scale).softmax(-1) @ keys[:, : self.impl.kv_lora_rank], None

    @classmethod
    def adapt(cls, layers, plants):
        """Prepares the layers for what was planted in vLLM, and returns the plants that are still to be made."""
        rest = []
        for plant in plants:
            if plant["kind"] in ("paged-decode", "paged-write", "page-walk", "copy-page"):
                for layer in layers:
                    layer.self_attn.paged = cls(layer.self_attn)
            if plant["kind"] == "copy-page":
                layers[plant["layer"]].self_attn.paged.overwrites = True
            elif "rank" in plant:
                # Of two ranks, each holds half of a column-parallel projection.
                layers[plant["layer"]].get_submodule(plant["module"]).weight.chunk(2)[plant["rank"]].mul_(plant["by"])
            else:
                rest.append(plant)
        return rest
