"""The settings and kernels that vLLM really uses, which are often not the ones asked for."""

import math
from enum import Enum
from typing import Any

SETTINGS = {
    "model_config": "dtype head_dtype quantization revision hf_overrides max_model_len enforce_eager seed",
    "cache_config": "cache_dtype block_size enable_prefix_caching",
    "scheduler_config": "enable_chunked_prefill max_num_batched_tokens max_num_seqs async_scheduling",
    "parallel_config": """tensor_parallel_size pipeline_parallel_size data_parallel_size decode_context_parallel_size
        prefill_context_parallel_size enable_expert_parallel all2all_backend enable_eplb disable_custom_all_reduce""",
    "attention_config": """backend mla_prefill_backend flash_attn_version use_trtllm_attention indexer_kv_dtype
        use_prefill_query_quantization sparse_mla_force_mqa sparse_mla_shard_q""",
    "kernel_config": "moe_backend linear_backend enable_flashinfer_autotune ir_op_priority",
    "speculative_config": "num_speculative_tokens",
    "compilation_config": "mode cudagraph_mode custom_ops",
}
#: Releases keep these in different sections.
WANDERING = """sparse_indexer_topk_backend linear_backend_per_quant backend_per_kind hisparse_config monokernel
    enable_batch_sharded_sampling indexer_logits_dtype flashinfer_sparse_mla_kernel masked_token_ids"""


def describe_worker(config: Any, runner: Any, model: Any) -> dict[str, Any]:
    engine = {
        name: plain(value)
        for section, names in SETTINGS.items()
        for name in f"{names} {WANDERING}".split()
        if (value := getattr(getattr(config, section, None), name, None)) is not None
    }
    # Layers with narrower heads get longer pages, and a cached prefix must end on a page of each.
    # From 0.36, a group has the size itself.
    groups = [getattr(group, "kv_cache_spec", group) for group in runner.kv_cache_config.kv_cache_groups]
    page = math.lcm(*(group.block_size for group in groups))
    modules = list(model.modules())
    attention = [module for module in modules if hasattr(module, "impl") and hasattr(module, "attn_backend")]
    methods = [module.routed_experts.quant_method for module in modules if hasattr(module, "routed_experts")]
    kernels = [getattr(getattr(method, "moe_kernel", None), "fused_experts", None) for method in methods]
    return {
        "engine": engine,
        "chosen": {
            "runner": "V2" if hasattr(runner, "prepare_inputs") else "V1",
            "model": f"{type(model).__module__}.{type(model).__name__}",
            "drafter": config.speculative_config and config.speculative_config.method,
            "attention": listed(module.attn_backend.get_name() for module in attention),
            "attentionKernel": listed(type(module.impl).__name__ for module in attention),
            "kvCache": listed(getattr(module, "kv_cache_dtype", "") for module in attention),
            "sharedPage": page if page > config.cache_config.block_size else None,
            "kvScales": listed(getattr(module.impl, "kv_scale_format", "") for module in attention),
            "moe": listed(type(method).__name__ for method in methods),
            "moeKernel": listed(type(kernel).__name__ for kernel in kernels if kernel is not None),
        },
    }


def plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.name
    return value if isinstance(value, bool | int | float) else str(value).removeprefix("torch.")


def listed(names: Any) -> str:
    return ", ".join(sorted(set(map(str, names)) - {""}))
