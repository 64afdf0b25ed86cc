"""Writes a small random model of each named family: tiny_models.py FOLDER FAMILY:LAYERS..."""

import shutil
import sys
from pathlib import Path

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedTokenizerFast

SHAPE = dict(
    vocab_size=256, hidden_size=128, num_attention_heads=4, max_position_embeddings=1024, initializer_range=0.06
)
GATED = dict(intermediate_size=128, num_key_value_heads=2, head_dim=32)
EXPERTS = dict(moe_intermediate_size=64, num_experts_per_tok=2)
FAMILIES = {
    "llama": GATED,
    "qwen3": GATED,
    "qwen3_moe": dict(**GATED, **EXPERTS, num_experts=8),
    "glm4_moe": dict(**GATED, **EXPERTS, n_routed_experts=8, first_k_dense_replace=1),
    # GLM-5.2's widths, heads, indexer and routing, with narrower experts. It needs a GPU.
    "glm_moe_dsa": dict(
        hidden_size=6144,
        num_attention_heads=64,
        num_key_value_heads=64,
        n_routed_experts=256,
        num_experts_per_tok=8,
        moe_intermediate_size=128,
        intermediate_size=2048,
        index_topk=2048,
        index_topk_freq=4,
        index_skip_topk_offset=3,
        indexer_rope_interleave=True,
        topk_method="noaux_tc",
        scoring_func="sigmoid",
        max_position_embeddings=8192,
        initializer_range=0.02,
    ),
    "gpt2": {},
    "opt": dict(ffn_dim=128, word_embed_proj_dim=128),
}

alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
bytewise = Tokenizer(models.BPE({letter: index for index, letter in enumerate(alphabet)}, []))
bytewise.pre_tokenizer, bytewise.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
template = "{% for message in messages %}<{{ message.role }}>{{ message.content }}{% endfor %}"

for wanted in sys.argv[2:]:
    family, layers = wanted.split(":")
    folder = Path(sys.argv[1], family)
    shutil.rmtree(folder, ignore_errors=True)
    torch.manual_seed(0)
    ends = dict(bos_token_id=0, eos_token_id=1, pad_token_id=2)
    config = AutoConfig.for_model(family, num_hidden_layers=int(layers), **(SHAPE | FAMILIES[family] | ends))
    with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
        model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    model.save_pretrained(folder)
    PreTrainedTokenizerFast(tokenizer_object=bytewise, chat_template=template).save_pretrained(folder)
