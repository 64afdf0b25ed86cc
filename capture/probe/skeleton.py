"""A transformers model that holds no weights, and makes a float32 copy of any one of its modules on request."""

import copy
import os
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import nn
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.core_model_loading import (
    WeightConverter,
    WeightRenaming,
    convert_and_load_state_dict_in_model,
    rename_source_key,
)
from transformers.modeling_utils import LoadStateDictConfig

from .exact_weights import ExactWeights
from .wire import ProbeError


@dataclass
class Unread:
    """Transformers reads a weight by indexing it, when its turn comes."""

    weights: ExactWeights
    name: str

    def __getitem__(self, _all: Any) -> torch.Tensor:
        return self.weights.read(self.name)


class Skeleton:
    def __init__(self, build: Callable[[], Any], weights: ExactWeights, device: torch.device) -> None:
        # Transformers' threads would read all of a module's weights ahead, and hold them beside the merged ones.
        os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"
        self.weights, self.device = weights, device
        # Buffers stay real, since tables such as the rotations are computed as the model is built.
        with nn.modules.module.register_module_parameter_registration_hook(on_meta):
            self.model = build().eval()
        for name, value in list(self.model.named_parameters(remove_duplicate=False)):
            # Unlike a meta tensor it names the right device. Code that reads it past its module gets NaN.
            blank = torch.full((), torch.nan if value.is_floating_point() else 0, dtype=value.dtype, device=device)
            self.put(name, nn.Parameter(blank.expand(value.shape), requires_grad=False))
        self.blanks = self.model.to(device).state_dict(keep_vars=True)
        self.conversions = get_model_conversion_mapping(self.model)
        #: The checkpoint's weights that go into each of the model's.
        self.sources: dict[str, list[str]] = defaultdict(list)
        for name in weights.names:
            self.sources[self.target_of(name)].append(name)

    def target_of(self, name: str) -> str:
        kinds = (
            [own for own in self.conversions if isinstance(own, kind)] for kind in (WeightRenaming, WeightConverter)
        )
        target = str(rename_source_key(name, *kinds, self.model.base_model_prefix, self.blanks)[0])
        return name if target not in self.blanks and name in self.blanks else target

    def put(self, name: str, value: torch.Tensor) -> None:
        path, _, own = name.rpartition(".")
        setattr(self.model.get_submodule(path), own, value)

    def load(self, names: list[str]) -> dict[str, torch.Tensor]:
        """The values of these of the model's weights. A weight that the checkpoint lacks may be tied to another."""
        tied = self.model.all_tied_weights_keys
        origins = {name: name if name in self.sources else tied.get(name, name) for name in names}
        unread = {own: Unread(self.weights, own) for origin in origins.values() for own in self.sources.get(origin, [])}
        settings = LoadStateDictConfig(
            dtype=torch.float32, device_map={"": self.device}, weight_mapping=self.conversions
        )
        report, _ = convert_and_load_state_dict_in_model(self.model, unread, settings)
        for name, error in report.conversion_errors.items():
            raise ProbeError(f"cannot load {name}: {error.splitlines()[-2]}")
        for name, stored, wanted in report.mismatched_keys:
            raise ProbeError(f"{name} has the shape {list(stored)} in the checkpoint, and {list(wanted)} by its config")
        for name in sorted(report.missing_keys & set(origins.values())):
            raise ProbeError(f"the checkpoint lacks {name}")
        values = {name: self.model.get_parameter_or_buffer(origin) for name, origin in origins.items()}
        for name in set(origins.values()):
            self.put(name, self.blanks[name])
        return values

    def names_in(self, path: str) -> list[str]:
        return [name for name in self.blanks if name.startswith(f"{path}.")]

    def loaded_copy(self, path: str) -> Any:
        """Hooks on the copy go with it, as its weights do."""
        shared: dict[int, Any] = {
            id(self.blanks[name]): value for name, value in self.load(self.names_in(path)).items()
        }
        return copy.deepcopy(self.model.get_submodule(path), shared)


def on_meta(_module: nn.Module, _name: str, value: nn.Parameter | None) -> Any:
    return None if value is None or value.is_meta else nn.Parameter(value.to("meta"), requires_grad=False)
