import type { KernelGroup, UserCategory } from "../../../harness/config/profile.ts";

export interface Category {
  name: string;
  /** What the kernels do, whoever wrote them. Two traces are compared by group. */
  group: KernelGroup;
}

/** The first row that matches a lower-cased name wins. A row with two patterns needs both. */
const table: [name: string, group: KernelGroup, ...patterns: RegExp[]][] = [
  ["NCCL", "communication", /nccl|rccl|msccl/],
  ["DeepEP dispatch", "communication", /deep_ep/, /dispatch/],
  ["DeepEP combine", "communication", /deep_ep/, /combine/],
  ["DeepEP buffer clean", "communication", /deep_ep/, /clean/],
  ["DeepEP other", "communication", /deep_ep/],
  ["custom all-reduce", "communication", /cross_device_reduce|all_?reduce|quick_?reduce/],
  ["other collective", "communication", /multimem|all_?gather|reduce_?scatter|all_?to_?all/],
  ["KV cache write", "attention", /(reshape|concat|quant)_and_cache|store_kv_?cache|set_mla_kv_buffer/],
  ["sparse MLA attention", "attention", /sparse_?attn|mla\w*_sparse|sparse_mla/],
  ["flash attention", "attention", /flash/, /attn|flash_(fwd|bwd)|prepare_varlen/],
  ["indexer top-k", "attention", /topkperrow|(cooperative|persistent)_topk/],
  ["paged MQA logits", "attention", /paged_mqa/],
  ["other attention", "attention", /attention|fmha|attn|mqa_logits|(^|[^a-z]|concat)mla|batch(prefill|decode)with/],
  ["other attention", "attention", /_fwd(_grouped)?_kernel_stage\d|reduce_segments/],
  ["quantisation", "pointwise", /^_silu_mul.*quant/],
  ["DeepGEMM", "GEMM", /deep_gemm|sm90_fp8_gemm/],
  ["MoE experts", "GEMM", /^bmm_|matmul_ogs|fused_moe_(\w*_)?kernel|fmoe|moe.*(gemm|marlin)/],
  ["NvJet GEMM", "GEMM", /nvjet/],
  ["other GEMM", "GEMM", /gemm|gemv|cutlass|matmul|cublas|cijk_|bmm_|marlin|wvsplitk/],
  ["sampling", "other", /(?<!up|down|re|grid_)sampl|top_?k_?top_?p|topk_log|topkmasklogits/],
  ["routing", "routing", /topk|routing|moe_align|moe_?sorting|sort_expert_tokens/],
  ["quantisation", "pointwise", /quant/],
  ["normalisation", "pointwise", /norm/],
  ["fused", "pointwise", /triton|fused/],
  ["elementwise", "pointwise", /elementwise|_and_mul/],
  ["reduction", "pointwise", /reduce|softmax|moe_sum|moe.*finalize/],
  ["embedding", "pointwise", /embedding|rotary/],
  ["memory", "memory", /memcpy|memset|rocclr_(copy|fill)buffer/],
  ["indexing", "memory", /index|scatter|gather/],
  ["concatenation", "memory", /cat/, /batched/],
];
const builtIn = table.map(([name, group, ...patterns]) => ({ category: { name, group }, patterns }));
const other: Category = { name: "other compute", group: "other" };
/** CUTLASS's number types turn up as template arguments of kernels that multiply no matrices. */
const numberTypes = /cutlass::(b?float|half|tfloat)\w*/g;
/** Inductor names a pointwise kernel or a reduction also after the operators that it only feeds, such as attention. */
const generated = /^triton_(poi|red|per)_/;
const light = builtIn.filter(({ category }) => ["routing", "pointwise"].includes(category.group));

export const transfers: Category = { name: "copies and fills", group: "memory" };

/** The user's categories come first. One that names no group leaves a kernel in the group that it had. */
export function categoryOf(kernel: string, custom: UserCategory[] = []): Category {
  const name = kernel.toLowerCase();
  const untyped = name.replace(numberTypes, "");
  const rows = generated.test(name) ? light : builtIn;
  const known = rows.find(({ patterns }) => patterns.every((pattern) => pattern.test(untyped)))?.category ?? other;
  const chosen = custom.find(({ contains }) => contains.some((part) => name.includes(part.toLowerCase())));
  return chosen ? { name: chosen.name, group: chosen.group ?? known.group } : known;
}
