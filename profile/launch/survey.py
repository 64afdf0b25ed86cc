"""What a benchmark runs on. goldens puts MACHINE (the source of machine.py) and REQUEST in front of this script."""

import hashlib
import importlib
import json
import os
import shutil
import subprocess
from importlib import metadata
from typing import Any

MACHINE: str
REQUEST: dict[str, str]


def list_gpus(columns: str) -> str:
    if not shutil.which("nvidia-smi"):
        return ""
    command = ["nvidia-smi", f"--query-gpu={columns}", "--format=csv,noheader"]
    answer = subprocess.run(command, capture_output=True, text=True, check=False)
    return answer.stdout if answer.returncode == 0 else ""


def list_gpus_by_torch() -> str:
    """For GPUs that nvidia-smi does not know, such as AMD's. torch has no driver version to give."""
    import torch

    devices = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return "".join(
        f"{index}, {gpu.uuid}, {gpu.name}, , {gpu.total_memory >> 20} MiB\n" for index, gpu in enumerate(devices)
    )


def describe_model(model: str) -> dict[str, Any]:
    from huggingface_hub import hf_hub_download

    is_path = os.path.isdir(model) or os.path.isabs(model)
    path = os.path.join(model, "config.json") if is_path else hf_hub_download(model, "config.json")
    with open(path, "rb") as file:
        content = file.read()
    config = json.loads(content)
    config = config.get("text_config") or config
    hidden_size = config.get("hidden_size") or config.get("n_embd") or config.get("d_model")
    return {"path": path, "sha256": hashlib.sha256(content).hexdigest(), "hiddenSize": hidden_size}


def survey(machine_source: str, request: dict[str, str]) -> dict[str, Any]:
    import torch

    if "engine" in request:
        importlib.import_module(request["engine"])
    machine: dict[str, Any] = {}
    exec(machine_source, machine)
    return {
        "machine": machine["describe_machine"](),
        "host": os.uname().nodename,
        "packages": sorted({f"{package.name}=={package.version}" for package in metadata.distributions()}),
        "gpuCount": torch.cuda.device_count(),
        "gpus": list_gpus("index,uuid,name,driver_version,memory.total") or list_gpus_by_torch(),
        "gpuLoad": list_gpus("index,name,driver_version,memory.used,utilization.gpu"),
        "model": describe_model(request["model"]) if "model" in request else None,
    }


if __name__ == "__main__":
    print("\nGOLDENS_RESULT", json.dumps(survey(MACHINE, REQUEST)), flush=True)  # noqa: F821
