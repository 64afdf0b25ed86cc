"""Checks, without importing it, that the installed vLLM has what the probe and its stand-ins rely on for CUDA."""

import ast
import importlib.util
import sys
from pathlib import Path

VLLM = Path(importlib.util.find_spec("vllm").submodule_search_locations[0])
STAND_INS = Path(__file__).parents[2] / "support/plugin/sparse.py"
SHARDS = (VLLM / "v1/attention/ops/shardq.py").exists()
MLA, MOE, BACKENDS = (
    "model_executor/layers/attention/",
    "model_executor/layers/fused_moe/",
    "v1/attention/backends/mla/",
)


def find(path, *names):
    node = ast.parse((VLLM / path).read_text())
    for name in names:
        node = next(child for child in node.body if getattr(child, "name", None) == name)
    return node


def parameters(node):
    return [argument.arg for argument in node.args.args]


def has(node, *texts):
    source = ast.unparse(node)
    for text in texts:
        assert text in source, f"{getattr(node, 'name', 'the module')} no longer has `{text}`"


def stands_in(path, name, method):
    """The stand-in's parameters are among the real ones, in the same order."""
    own, real = parameters(find(STAND_INS, name, method)), parameters(find(path, name, method))
    assert [parameter for parameter in real if parameter in own] == own, f"{name}.{method} takes {real}"


attention = find("models/deepseek_v32/attention.py", "DeepseekV32Attention")
assert [ast.unparse(base) for base in attention.bases] == ["MLAAttention"]
has(attention, "indexer = None", "self.skip_topk = False", "reduce_results=False", "self._sparse_indexer_and_attn(")
has(attention, "self.impl.forward_mqa(mqa_q_arg, ", "slot_mapping.get(self.indexer.k_cache.prefix)", "self.W_UV")
stands_in("models/deepseek_v32/attention.py", "DeepseekV32Attention", "_sparse_indexer_and_attn")
stands_in(BACKENDS + "flashmla_sparse.py", "FlashMLASparseImpl", "forward_mqa")
has(find("model_executor/models/deepseek_v2.py", "DeepseekV32IndexerCache"), "self.prefix =", "kv_cache.squeeze(1)")
has(find("models/deepseek_v32/attention.py", "DeepseekV32Indexer"), "self.head_dim // self.quant_block_size * 4")
has(find("models/deepseek_v32/common/kernels.py"), "index_weights *= index_q_scale")
has(find("model_executor/models/deepseek_v2.py", "Indexer"), "self.indexer_op(hidden_states, q_fp8, k, weights)")
has(find(BACKENDS + "flashmla_sparse.py"), "656")
has(find(BACKENDS + "flashinfer_mla_sparse.py"), "self.bmm1_scale *= layer._q_scale_float * layer._k_scale_float")
has(find(MLA + "sparse_mla_attention.py"), "def topk_indices_buffer(self)")
has(find(MLA + "sparse_mla_attention.py", "SparseMLACommonMetadata"), "block_table:", "req_id_per_token:")
has(find(MLA + "mla_attention.py", "MLAAttention"), "forward_mha(q[num_mqa_tokens:], ", "output=mha_output[")
has(find(MLA + "mla_attention.py", "MLAAttention"), "'W_UV', W_UV.transpose(0, 1)", "'W_UK_T', W_UK.permute(1, 2, 0)")

# The probe takes a block's output for whole once the tensor-parallel group has reduced it inside the block.
has(find("distributed/communication_op.py", "tensor_model_parallel_all_reduce"), "get_tp_group().all_reduce(input_)")
runner = find(MOE + "runner/moe_runner.py", "MoERunner")
has(runner, "tensor_model_parallel_all_reduce(states)", "skip_final_all_reduce", "self.router.eplb_state")
has(runner, "forward_monolithic(x=hidden_states, router_logits=router_logits")
has(runner, "select_experts(hidden_states=hidden_states, router_logits=router_logits")
has(find(MOE + "routed_experts.py", "RoutedExperts"), "self.routing_sink:")
has(find(MOE + "modular_kernel.py"), "routing_sink.capture_fn(routing_replay_out)", "def fused_experts(self)")
has(find(MOE + "modular_kernel.py"), "def supports_routing_replay_capture(", "routing_sink.buffer[:len(a1q)]")

if SHARDS:
    shard = find("v1/attention/ops/shardq.py", "ShardQMetadata")
    fields = [child.target.id for child in find(STAND_INS, "ShardQMetadata").body if isinstance(child, ast.AnnAssign)]
    has(shard, *(f"{field}:" for field in fields), "def local_token_ids(self)")
    has(shard, "sequence_parallel")
    has(attention, "mqa_metadata = shardq.attn_metadata", "forward_mqa(decode_q, kv_cache, attn_metadata, self)")
    has(find(MLA + "sparse_mla_attention.py"), "topk_start=num_decode_tokens", "[topk_start:topk_start + num_tokens]")
    has(runner, "forward_monolithic_routed(hidden_states, topk_weights, topk_ids)")
sys.stdout.write("with shard_q" if SHARDS else "without shard_q")
