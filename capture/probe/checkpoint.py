"""Which files of a checkpoint hold which layers, so that the others need not be read, fetched or present."""

import json
import os
import re
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from .trail import own_folder
from .wire import ProbeError

INDEX = "model.safetensors.index.json"
#: The ways of loading that read a folder of safetensors.
READS_FOLDER = ("auto", "hf", "safetensors", "fastsafetensors")
#: A weight of a decoder layer. Towers for images and sound have other prefixes, and count as lying outside the layers.
IN_LAYER = re.compile(
    r"(?:(?:model|language_model|text_model|llm|transformer|backbone|decoder|gpt_neox)\.)*(?:layers|h|blocks)\.(\d+)\."
)


def layer_of(weight: str) -> int | None:
    found = IN_LAYER.match(weight)
    return int(found[1]) if found else None


class Checkpoint:
    """A folder, or a model on the Hub. It is empty where the weights are in another format than safetensors."""

    def __init__(self, model: str, arguments: dict[str, Any]) -> None:
        self.model, self.arguments = model, arguments
        self.folder = self.fetch(["*.json", "*.py"])
        #: Each weight's file.
        self.files: dict[str, str]
        if (self.folder / INDEX).exists():
            self.files = json.loads((self.folder / INDEX).read_text())["weight_map"]
        else:
            paths = sorted(self.fetch(["*.safetensors"]).glob("*.safetensors"))
            self.files = {weight: path.name for path in paths for weight in weights_in(path)}

    def fetch(self, patterns: list[str]) -> Path:
        if Path(self.model).is_dir():
            return Path(self.model).absolute()
        from huggingface_hub import snapshot_download

        revision, cache = self.arguments.get("revision"), self.arguments.get("download_dir")
        token = self.arguments.get("hf_token")
        return Path(
            snapshot_download(self.model, revision=revision, cache_dir=cache, token=token, allow_patterns=patterns)
        )

    def needed(self, layers: Collection[int]) -> dict[str, str]:
        """The weights of these layers, and those that lie in no layer."""
        return {weight: file for weight, file in self.files.items() if layer_of(weight) in (None, *layers)}

    def lack(self, layers: Collection[int]) -> str | None:
        """What keeps these layers from being loaded. An engine would leave such weights as whatever memory held."""
        needed, held = self.needed(layers), set(map(layer_of, self.files))
        if held - {None} and (absent := sorted(set(layers) - held)):
            return f"has no weights of layer {absent[0]}"
        files = sorted(set(needed.values()))
        self.fetch(files)
        present = {
            weight for file in files if (self.folder / file).exists() for weight in weights_in(self.folder / file)
        }
        missing = [weight for weight in needed if weight not in present]
        return f"lacks {missing[0]}, which belongs in {needed[missing[0]]}" if missing else None

    def require(self, layers: Collection[int]) -> None:
        if lack := self.lack(layers):
            raise ProbeError(f"the checkpoint in {self.folder} {lack}. Copy or download the file that holds it.")

    def view(self, layers: Collection[int]) -> str:
        """A folder of links that holds only the files that these layers need. It goes when the probe ends."""
        self.require(layers)
        needed, view = self.needed(layers), Path(tempfile.mkdtemp(dir=own_folder()))
        links = {file: f"part-{at}.safetensors" for at, file in enumerate(sorted(set(needed.values())))}
        small = {path.name: path.name for path in self.folder.iterdir() if path.suffix in (".json", ".py")}
        for file, link in (small | links).items():
            if link != INDEX:
                (view / link).symlink_to(self.folder / file)
        weight_map = {weight: links[file] for weight, file in needed.items()}
        (view / INDEX).write_text(json.dumps({"metadata": {}, "weight_map": weight_map}))
        return str(view)


def find_checkpoint(model: str, arguments: dict[str, Any]) -> Checkpoint | None:
    """None where the engine reads no safetensors of a folder or the Hub: a GGUF file, a bucket, or ModelScope."""
    is_on_hub = not (Path(model).exists() or ":" in model or os.environ.get("VLLM_USE_MODELSCOPE"))
    is_folder = arguments.get("load_format", "auto") in READS_FOLDER and (is_on_hub or Path(model).is_dir())
    checkpoint = Checkpoint(model, arguments) if is_folder else None
    return checkpoint if checkpoint and checkpoint.files else None


def weights_in(path: Path) -> list[str]:
    try:
        with safe_open(path, "pt") as file:
            return list(file.keys())
    except SafetensorError as error:
        raise ProbeError(f"{path} is damaged or cut short ({error}). Copy or download it again.") from error
