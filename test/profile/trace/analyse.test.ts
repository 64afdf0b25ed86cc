import fc from "fast-check";
import { expect, test } from "vitest";
import { categoryOf } from "../../../profile/trace/analyse/categories.ts";
import { batchOf } from "../../../profile/trace/analyse/step-names.ts";
import { analyse, cpu, decodeSteps, kernel, launch, note } from "../../support/traces.ts";

test("busy time is the union of GPU events in any order", async () => {
  const spans = fc.array(fc.tuple(fc.nat(60), fc.integer({ min: 1, max: 20 })), { minLength: 1 });
  const property = fc.asyncProperty(spans, async (spans) => {
    const ticks = [...new Set(spans.flatMap(([start, length]) => Array.from({ length }, (_, tick) => start + tick)))];
    const report = await analyse([...spans.map(([ts, dur]) => kernel("k", ts, dur)), cpu("cuda_sync", "sync", 0, 500)]);
    expect([report.gpuBusyUs, report.gpuSpanUs]).toEqual([ticks.length, Math.max(...ticks) + 1 - Math.min(...ticks)]);
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test.each(
  Object.entries({
    NCCL: ["ncclDevKernel_AllReduce_Sum", "rccl_main_kernel"],
    "DeepEP dispatch": ["deep_ep::internode_ll::dispatch<true>"],
    "DeepEP combine": ["deep_ep::intranode::combine"],
    "DeepEP buffer clean": ["deep_ep::clean_low_latency_buffer"],
    "DeepEP other": ["deep_ep::barrier"],
    "custom all-reduce": [
      "vllm::cross_device_reduce_1stage",
      "multimem_all_reduce_kernel",
      "allreduce_fusion_rms_norm_quant",
    ],
    "other collective": ["multimem_barrier", "fused_all_gather_matmul", "reduce_scatter_kernel", "moe_all_to_all"],
    "flash attention": ["cutlass::device_kernel<flash::FlashAttnFwdSm90>", "flash_fwd_kernel<cutlass::half_t>"],
    "sparse MLA attention": [
      "sparse_attn_fwd",
      "flash_fwd_splitkv_mla_fp8_sparse_kernel",
      "flash_fwd_mla_combine_kernel<cutlass::bfloat16_t>(SparseAttnDecodeParams)",
    ],
    "indexer top-k": ["vllm::topKPerRowPrefill<512, false>", "vllm::cooperative::cooperative_topk_cs8<2048u, float>"],
    "paged MQA logits": ["deep_gemm::sm90_fp8_paged_mqa_logits"],
    "other attention": [
      "paged_attention_v2",
      "fmhaSm100aKernel",
      "_fwd_grouped_kernel_stage1",
      "vllm::ConcatMLAQKernel",
    ],
    DeepGEMM: ["deep_gemm::impl", "sm90_fp8_gemm_1d2d"],
    "MoE experts": ["bmm_MxE4m3", "_matmul_ogs", "fused_moe_kernel", "marlin_moe_wna16::Marlin"],
    "NvJet GEMM": ["nvjet_tst_64x8"],
    "other GEMM": ["Cijk_Alik_Bljk", "triton_tem_fused_bmm_0", "cutlass::Kernel2", "cublasLt::splitK"],
    sampling: ["_gumbel_sample_kernel", "_topk_topp_kernel", "flashinfer::sampling::TopKMaskLogitsKernel"],
    routing: ["topkGatingSoftmax", "vllm::moe::count_and_sort_expert_tokens_kernel"],
    quantisation: ["per_token_group_quant", "_silu_mul_fp8_quant_deep_gemm"],
    normalisation: ["fused_add_rms_norm_kernel<cutlass::bfloat16_t>"],
    fused: [
      "triton_poi_0",
      "triton_poi_fused__scaled_dot_product_flash_attention_cat_transpose_view_10",
      "triton_red_fused_add_all_reduce_mean_1",
      "triton_per_fused_cutlass_scaled_mm_mul_silu_2",
    ],
    elementwise: ["vectorized_elementwise_kernel"],
    reduction: ["at::native::reduce_kernel", "SoftMaxForward"],
    embedding: ["embedding_lookup"],
    memory: ["memcpy32_post"],
    indexing: ["vectorized_gather_kernel", "indexSelect"],
    concatenation: ["CatArrayBatchedCopy"],
    "other compute": ["mystery", "upsample_nearest2d_out_frame"],
  }),
)("%s holds %j", (category, names) => {
  for (const name of names) expect(categoryOf(name).name).toBe(category);
});

test("the user's categories come first, and keep a kernel's group unless they name one", async () => {
  const categories = [
    { name: "ring", contains: ["RING"] },
    { name: "ours", contains: ["x", "my_exchange"], group: "communication" },
  ];
  const report = await analyse([kernel("nccl_ring", 0, 3), kernel("my_exchange", 3, 5), kernel("gemm", 6, 2)], {
    categories,
  });
  expect(report.categories.map(({ name }) => name)).toEqual(["ours", "ring", "other GEMM"]);
  expect(report).toMatchObject({ commUs: 8, communication: { ncclUs: 3, otherUs: 5, exposedUs: 6, share: 0.8 } });
});

test("DeepEP and Gloo are counted apart, and a nccl annotation is no kernel", async () => {
  const report = await analyse([
    kernel("deep_ep::dispatch", 0, 4),
    note("gloo:all_gather", 0, 9),
    note("nccl:all_reduce", 20, 7),
  ]);
  expect(report).toMatchObject({ commUs: 4, communication: { deepEpUs: 4, glooUs: 9, ncclUs: 0 } });
});

test.each([
  ["execute_context_2(300)_generation_0(0)", "prefill", 2, 300],
  ["execute_9_context_1(sq5sk5)_generation_4(sq4sk99)", "mixed", 5, 9],
  ["execute_context_0(0)_generation_0(0)", "empty", 0, 0],
  ["step[DECODE bs=32]", "decode", 32, 32],
  ["step[EXTEND bs=15 toks=15360]", "prefill", 15, 15360],
  ["step[TARGET_VERIFY bs=4]", "step", 4, null],
  ["ProfilerStep#3", "step", null, null],
])("%s is a %s step", (name, phase, requests, tokens) => {
  expect(batchOf(name)).toEqual({ phase, requests, tokens });
});

test("steps come from one family of annotations, and own the kernels that they launched", async () => {
  const repeats = [
    note("ProfilerStep#1", 0, 3000),
    note("step[DECODE bs=32]", 5, 40),
    cpu("gpu_user_annotation", "execute_context_0(0)_generation_1(1)", 100, 9),
  ];
  const report = await analyse([decodeSteps(3, { gemm: 600, attention: 200 }), repeats, kernel("early", -50, 10)]);
  expect(report).toMatchObject({ steps: 3, graphLaunches: 3, unlinkedGpuEvents: 1 });
  expect(report.stepList[2]).toMatchObject({ cpuUs: 50, gpu: { spanUs: 800, busyUs: 800 }, graphLaunchesUs: [20] });
  expect(report.phases).toMatchObject([{ phase: "decode", spanUs: 800, betweenUs: 200, tokensPerSecond: 32_000 }]);
});

test.each(["cudaStreamBeginCapture", "hipStreamBeginCapture", "cuStreamBeginCapture_v2"])(
  "a step that calls %s counts in no mean",
  async (name) => {
    const capturing = [
      note("execute_context_0(0)_generation_32(32)", 3000, 9000),
      launch("cudaLaunchKernel", 3010, 5, [kernel("fill", 3100, 5)]),
      launch(name, 3020, 5, []),
    ];
    const report = await analyse([decodeSteps(3, { gemm: 800 }), ...capturing]);
    expect(report.stepList.map(({ phase }) => phase)).toEqual(["decode", "decode", "decode", "capture"]);
    expect(report.phases).toMatchObject([{ steps: 3, spanUs: 800, tokensPerSecond: 32_000, groups: [{ us: 800 }] }]);
    expect(report.notes).toEqual([expect.stringContaining("1 step captured a graph")]);
  },
);

test("graph launches of every runtime are sized and placed from the first GPU event, and are no steps", async () => {
  const report = await analyse([
    kernel("first", 500, 1),
    launch("cudaGraphLaunch", 1000, 999, []),
    launch("hipGraphLaunch", 2000, 1000, []),
    launch("cuGraphLaunch", 4000, 5000, [], { cat: "cuda_driver" }),
  ]);
  expect(report.launches.timeline.map(({ atUs, size }) => [atUs, size])).toEqual([
    [500, "small"],
    [1500, "medium"],
    [3500, "large"],
  ]);
  expect(report.steps).toBeNull();
});

test("a launch of over 10 ms marks its step as stalled", async () => {
  const step = (ts, us) => [note("step[DECODE bs=1]", ts, 20_000), ...launch("cudaGraphLaunch", ts, us, [])];
  expect((await analyse([step(0, 10_000), step(30_000, 10_001)])).stepList.map(({ stalled }) => stalled)).toEqual([
    false,
    true,
  ]);
});

test("a gap is blamed on the innermost event that covers most of it, never on an idle thread", async () => {
  const { gaps } = await analyse([
    kernel("a", 0, 100),
    note("forward", 0, 2000),
    cpu("python_function", "model.py(7): run", 50, 1000),
    cpu("cpu_op", "aten::nonzero", 90, 900),
    cpu("cpu_op", "aten::brief", 100, 400),
    cpu("python_function", "threading.py(1): wait", 95, 800, { tid: 5 }),
    cpu("python_function", "threading.py(1): wait", 2000, 9000, { tid: 5 }),
    launch("cudaLaunchKernel", 1080, 5, [kernel("b", 1100, 1000), kernel("c", 2600, 10)]),
  ]);
  expect(gaps.longest).toMatchObject([
    { durationUs: 1000, cause: "aten::nonzero", parents: ["forward"], source: "model.py(7): run", queued: false },
    { durationUs: 500, cause: null, next: "c", queued: true },
  ]);
  expect(gaps.awaitingLaunchUs).toBe(985);
});

test("the 15 longest gaps are kept", async () => {
  const { gaps } = await analyse(Array.from({ length: 30 }, (_, at) => kernel("k", at * at * 10, 10)));
  expect([gaps.longest.length, gaps.longest[0].durationUs, gaps.longest[14].durationUs]).toEqual([15, 560, 280]);
});

test("streams get their roles by share, not by how many events they have", async () => {
  const on = (tid, name, us) => kernel(name, 0, us, { tid });
  const { streams } = await analyse([
    on(1, "nccl", 500),
    on(2, "gemm", 400),
    on(3, "gemm", 90),
    on(4, "k", 5),
    on(4, "k", 5),
  ]);
  expect(streams.map(({ role }) => role)).toEqual(["communication", "main compute", "secondary", "auxiliary"]);
});
