"""Builds the families of the zoo's make_families.py, and five more: more_families.py OUT [FAMILY...]"""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[3] / "shared/zoo"))
from make_families import DENSE, FAMILIES, GQA, TOP2, Family, main

MAMBA = dict(mamba_n_heads=8, mamba_d_head=32, mamba_d_state=32, mamba_n_groups=1, mamba_chunk_size=32)
CONVOLUTIONS = ["conv", "conv", "full_attention"] * 2

# fmt: off
main([
    *FAMILIES,
    Family("falcon-h1", "FalconH1ForCausalLM", dict(GQA, **MAMBA, mamba_d_ssm=256),
           "model.layers.3.mamba", "out_proj.weight"),
    Family("granite-hybrid", "GraniteMoeHybridForCausalLM",
           dict(DENSE, **MAMBA, num_local_experts=8, num_experts_per_tok=2, shared_intermediate_size=128,
                layer_types=["mamba", "mamba", "attention"] * 2),
           "model.layers.3.shared_mlp", "output_linear.weight"),
    Family("lfm2-moe", "Lfm2MoeForCausalLM", dict(DENSE, **TOP2, num_experts=8, layer_types=CONVOLUTIONS),
           "model.layers.3.conv", "out_proj.weight"),
    Family("ernie-moe", "Ernie4_5_MoeForCausalLM", dict(DENSE, moe_num_experts=8, moe_k=2, moe_intermediate_size=64),
           "model.layers.3.mlp", "experts.down_proj"),
    Family("olmo3", "Olmo3ForCausalLM", dict(DENSE, sliding_window=32), "model.layers.3.mlp", "down_proj.weight",
           normed=True),
])
# fmt: on
