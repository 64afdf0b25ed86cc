"""What on this machine could change the numbers. It imports nothing of the probe, because `bench` sends it too."""

import os
import platform
import shutil
import subprocess
import sys
from importlib import metadata
from typing import Any

PACKAGES = (
    "torch",
    "transformers",
    "triton",
    "flashinfer-python",
    "deep-gemm",
    "flash-attn",
    "nvidia-nccl-cu12",
    "nvidia-nccl-cu13",
)
# An allow-list, because VLLM_API_KEY has the same prefix as the rest.
VARIABLES = """
    VLLM_BATCH_INVARIANT VLLM_USE_V2_MODEL_RUNNER VLLM_PP_LAYER_PARTITION VLLM_USE_DEEP_GEMM VLLM_MOE_USE_DEEP_GEMM
    VLLM_USE_DEEP_GEMM_E8M0 VLLM_BLOCKSCALE_FP8_GEMM_FLASHINFER VLLM_USE_FUSED_MOE_GROUPED_TOPK VLLM_MLA_DISABLE
    VLLM_DISABLED_KERNELS VLLM_MARLIN_USE_ATOMIC_ADD VLLM_FLOAT32_MATMUL_PRECISION VLLM_ALLREDUCE_USE_SYMM_MEM
    VLLM_ALLREDUCE_USE_FLASHINFER VLLM_RESIDUAL_SP_MIN_TOKENS VLLM_STRICT_QUANT_SCHEME VLLM_USE_FUSED_MQA_TOPK
    VLLM_PLUGINS NCCL_ALGO NCCL_PROTO CUBLAS_WORKSPACE_CONFIG OMP_NUM_THREADS ATEN_CPU_CAPABILITY ONEDNN_MAX_CPU_ISA
"""


def describe_machine() -> dict[str, Any]:
    import torch

    return {
        "python": platform.python_version(),
        "vllm": describe_vllm(),
        "packages": {name: version for name in PACKAGES if (version := installed_version(name))},
        "cuda": torch.version.cuda,
        "hip": torch.version.hip,
        "gpus": ask("nvidia-smi", "--query-gpu=name,compute_cap,driver_version", "--format=csv,noheader"),
        "cpu": {"architecture": platform.machine(), "kernels": torch.backends.cpu.get_cpu_capability()},
        "env": {name: os.environ[name] for name in VARIABLES.split() if name in os.environ},
    }


def describe_vllm() -> dict[str, Any] | None:
    """Only where the engine has imported it: what is installed need not be what runs."""
    vllm = sys.modules.get("vllm")
    if vllm is None:
        return None
    checkout = os.path.dirname(vllm.__path__[0])
    commit = getattr(sys.modules.get("vllm._version"), "__commit_id__", None)
    # An editable install keeps the commit that it was built at, whatever is checked out now.
    if os.path.exists(os.path.join(checkout, ".git")):
        commit = ask("git", "-C", checkout, "describe", "--always", "--abbrev=40", "--dirty", "--exclude=*")
    return {"version": vllm.__version__, "commit": commit}


def installed_version(name: str) -> str | None:
    return next((found.version for found in metadata.distributions(name=name)), None)


def ask(*command: str) -> str | None:
    if not shutil.which(command[0]):
        return None
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return "; ".join(answer.stdout.splitlines()) if answer.returncode == 0 else None
