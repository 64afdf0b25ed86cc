// Where `npm run setup` puts what the tests, the demo and the benchmarks need, and how vLLM runs on a CPU.
import { homedir } from "node:os";
import { join } from "node:path";

export const toolsFolder = process.env.GOLDENS_TOOLS ?? join(homedir(), ".cache", "goldens");
export const vllmVersion = "0.32.0";
export const newestVllmVersion = "0.36.0";
export const python = join(toolsFolder, `vllm-${vllmVersion}`, "bin", "python");

export const cpuEnv = {
  VLLM_TARGET_DEVICE: "cpu",
  VLLM_CPU_OMP_THREADS_BIND: "nobind",
  OMP_NUM_THREADS: "1",
  VLLM_NO_USAGE_STATS: "1",
  GLOO_SOCKET_IFNAME: "lo",
  VLLM_HOST_IP: "127.0.0.1",
};

/** Selects model runner V2, the one that GPUs use, by interpreting its Triton kernels. */
export const runnerV2Env = { TRITON_INTERPRET: "1", CUDA_VISIBLE_DEVICES: "" };

/** The newest release's Python code over the CPU build's kernels. */
export const newestVllmEnv = { ...runnerV2Env, PYTHONPATH: join(toolsFolder, `vllm-${newestVllmVersion}`) };

export const cpuEngine = { kv_cache_memory_bytes: 268435456, max_model_len: 1024 };

/** The CPU rotary kernel misreads MLA's query, so sound MLA runs switch it off. */
export const mlaEngine = { compilation_config: { custom_ops: ["all", "-rotary_embedding"] } };
