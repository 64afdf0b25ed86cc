// What is known to hold no secret. Each pattern matches a whole `NAME=value`, where NAME is a dotted path such as
// `env.NCCL_ALGO` or `engine.compilation_config.mode`.
import { credentialName, credentialShapes, credentialWord } from "./credentials.ts";
import { anyOf } from "./patterns.ts";

const anything = "[\\s\\S]*";
const anyName = "[^=]*";
const ending = (words: string) => `(?:[^=.]*_)?${anyOf(words)}`;
const variable = (name: string, value = ".*") => `(?:${anyName}\\.)?env\\.${name}=${value}`;
const argument = (name: string, value = anything) => `(?!(?:${anyName}\\.)?env\\.)(?:${anyName}\\.)?${name}=${value}`;

const flag = anyOf("true false null none yes no on off auto \\d{1,3}");
const numbers = (digits: string) => {
  const number = `-?\\d${digits}(?:\\.\\d+)*(?:e[-+]?\\d+)?(?:[kmgt]i?b?)?`;
  return `${number}(?:[,;| -]${number})*`;
};
const pathsFrom = (root: string) => `:?(?:${root}|\\.\\.?(?![^/:])|~/|\\{checkout\\})[\\w /.:+~{}-]*`;
const paths = pathsFrom("/");

/** Stands for the names in `/` on the machine that applies a rule. */
export const topFolders = "<top folders>";
/** These also count where they are missing, since the engine may run on another machine. */
const usualFolders = "home Users root run etc var tmp opt usr mnt data models workspace scratch lustre";
// A key in base64 may start with a slash, but not with a folder.
const within = (...folders: string[]) => `/(?:${[anyOf(usualFolders), ...folders].join("|")})(?![^/:])`;

/** A family's prefix alone proves nothing, since any plugin may use it. */
const family = `${anyOf(`VLLM SGLANG SGL TLLM TRTLLM DYN NCCL RCCL GLOO UCX NIXL NVSHMEM FI OMP GOMP KMP MKL OPENBLAS ONEDNN
  DNNL ATEN CUDA CUBLAS CUBLASLT CUDNN NVIDIA NVCC HIP HSA ROCM ROCR AITER XLA TPU TORCH PYTORCH TORCHINDUCTOR TORCHDYNAMO
  TRITON FLASHINFER FLASH DG HF TRANSFORMERS TOKENIZERS RAY CMAKE SRTCTL`)}_`;
const familyEndings = `ALGO ALGORITHM PROTO BACKEND KERNELS? OPS PLUGINS MODE METHOD STRATEGY POLICY LEVEL TYPE DTYPE FORMAT
  LAYOUT PRECISION QUANTIZATION PARTITION PADDING WARMUP CHECK VERIFY SITUV2 DEVICES? ARCH ARCH_LIST ISA CAPABILITY BIND
  AFFINITY PLACES SCHEDULE IFNAME HCA NET PLUGIN PROVIDER TLS IP HOST DEBUG SUBSYS LOGS VERBOSITY STREAM COLOR VERSION
  COMMIT ALLOC_CONF WORKSPACE_CONFIG QUANT_CONFIG QUANT_SCHEME CONNECTOR TUNING FLAGS BIN ORDER LOADING FAMILY
  THRESHOLDS_MB`;
const variables = `PATH PYTHONPATH PYTHONWARNINGS PYTHONHASHSEED PYTHONIOENCODING LD_LIBRARY_PATH LD_PRELOAD LANG LC_[A-Z]+ TZ
  CC CXX C(?:XX|PP)?FLAGS LDFLAGS MASTER_ADDR NO_PROXY AWS_(?:DEFAULT_)?REGION`;
const placeEndings = "PATH PYTHONPATH VISIBLE_DEVICES IP HOST ADDR PORT PROXY IFNAME HCA";
const pathEndings = "PATH DIR DIRECTORY FOLDER FILE HOME ROOT CACHE TMPDIR";

/** The last part of an argument's name, in vLLM, SGLang, TRT-LLM, their clients and a model's config. */
const argumentEndings = `model model_name tokenizer revision dtype backend implementation impl quantization method mode
  format fmt types? strategy policy algo algorithm level layout scheme pattern parser plugin runner convert task device cls
  class connector role ops kernel layers modules sizes func fn act activation architectures version precision profiler path
  dir file weights ipc generation_config max_model_len`;
const argumentNames = `master_addr data_parallel_address kv_ip host device_ids numa_bind_cpus ignore_patterns
  logits_processors offload_params cpu_offload_params collect_detailed_traces post_grad_custom_(?:pre|post)_pass
  pre_grad_custom_pass speculative_token_tree percentile_metrics goodput dataset_name trace sample kill cuda_graph_trace`;
/** These have keys of the user's choice, such as the names of operations or modules. */
const argumentTables = `ir_op_priority linear_backend_per_quant backend_per_kind device_map pt_load_map_location auto_map
  model_class_overrides quantization_config inductor_passes`;

/** Variables that a shell, an image, a scheduler or a CI system sets. */
const systemVariables = `USER USERNAME LOGNAME HOSTNAME HOST TERM TERM_PROGRAM COLORTERM LANGUAGE LS_COLORS PS1 EDITOR PAGER
  DISPLAY DEBIAN_FRONTEND NODE_OPTIONS SSH_(?:CLIENT|CONNECTION) LOADEDMODULES BASH_FUNC_[^=]+ NVIDIA_REQUIRE_CUDA`;
const system = `${anyOf("CI GITHUB GITLAB RUNNER BUILDKITE SLURM SLURMD CONDA NPM XDG NV GOLDENS")}_`;
const systemEndings = `NAME NAMESPACE NODENAME NODELIST HOST ACCOUNT PARTITION ENV SHA COMMIT REF BRANCH TAG SLUG TITLE MESSAGE
  DESCRIPTION REPO REPOSITORY OWNER ACTOR WORKFLOW JOB LABEL PATH ID ARCH PACKAGE COMMAND EVENT SCRIPT`;

const holdsCredential = `${anyName}=${anything}${anyOf(...credentialShapes.map((shape) => new RegExp(shape)))}`;
// Harmless under any name: `hf_token=true`, `decoder_start_token=50256`.
const isSwitch = `(?:${anyName}=(?:${flag}|\\d\\.\\d+)?|${argument(`${anyName}_token(?:_\\w+)?`, "-?\\d{1,6}")})$`;
const isKeyFile = `${anyName}=${within(topFolders)}[\\w/.-]*$`;
const unlessCredential = (...entries: string[]) =>
  `^(?:${isSwitch}|(?!${anyName}${credentialWord}|${holdsCredential})(?:${entries.join("|")})$)`;

export const credential = `^(?!${isSwitch}|${isKeyFile})${anyName}${credentialName}`;

const knownSetting = unlessCredential(
  // A longer number under an unknown name may be an account's or a card's.
  variable(anyName, numbers("{1,7}")),
  variable(`${family}\\w+`, numbers("+")),
  variable(`${family}${ending(familyEndings)}`),
  variable(anyOf(variables)),
  variable(ending(pathEndings), paths),
  argument(anyName, numbers("+")),
  argument(ending(argumentEndings)),
  argument(anyOf(argumentNames)),
  argument("endpoint", paths),
  argument(`${anyOf(argumentTables)}(?:\\.${anyName})?`),
);

// Before an @ there may be a login, however it is written.
const holdsLogin = `${anyName}=(?![/.~])${anything}@(?!sha256:)`;
const namesKeyFile = variable(ending(pathEndings), `${within()}[\\w/.-]*`);

/** What may be stored. It is the same on every machine. */
export const setting = `^${namesKeyFile}$|^(?!${holdsLogin})${knownSetting}`;

/** Settings that say where an engine runs, and not how. */
export const place = `^(?:${variable(ending(placeEndings))}|${variable(anyName, paths)}$)`;

/** What is not stored, but stays in a log, which would be unreadable without its paths. */
export const path = `^${isKeyFile}|${unlessCredential(`${anyName}=${pathsFrom(within(topFolders))}`)}`;

/** What stays in a log if the variable is only inherited. */
export const ordinary = unlessCredential(
  variable(anyOf(systemVariables), anything),
  variable(`${system}${ending(systemEndings)}`, anything),
  variable(ending("VERSION MODEL MODEL_NAME MODEL_ID")),
  variable(anyName, "[a-z]{1,12}"),
  variable(anyName, "https?://[\\w.:-]+(?:/[a-z]{1,12}\\d?)*/?"),
);
