"""Saves a small random DeepSeek-V3 twice: as `sound`, and as `port`, whose expert 3 in layer 2 is 25% too strong."""

import torch
from transformers import AutoConfig, AutoModelForCausalLM

torch.manual_seed(0)
config = AutoConfig.for_model(
    "deepseek_v3",
    vocab_size=256,
    hidden_size=128,
    intermediate_size=128,
    moe_intermediate_size=64,
    num_hidden_layers=4,
    first_k_dense_replace=1,
    num_attention_heads=4,
    num_key_value_heads=4,
    n_routed_experts=8,
    num_experts_per_tok=2,
    n_group=1,
    topk_group=1,
    q_lora_rank=64,
    kv_lora_rank=64,
    max_position_embeddings=1024,
    initializer_range=0.06,
)
model = AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
model.save_pretrained("sound")
model.model.layers[2].mlp.experts.down_proj.data[3] *= 1.25
model.save_pretrained("port")
