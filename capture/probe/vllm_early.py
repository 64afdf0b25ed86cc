"""Runs the probe's code in each vLLM worker before the worker builds its model.

The only name that a worker resolves so early is `worker_extension_cls`. This module stands in that place, and hands on
the user's own class. Workers that the probe spawns inherit its import path and its environment.
"""

import importlib
import json
import os
from functools import cache
from typing import Any

VARIABLE = "GOLDENS_EARLY"


def run_early(arguments: dict[str, Any], setups: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Arguments under which each worker first calls `set_up(**settings)` of each named module of the probe."""
    if not setups:
        return arguments
    os.environ[VARIABLE] = json.dumps([arguments.get("worker_extension_cls"), setups])
    return arguments | {"worker_extension_cls": f"{__name__}.Extension"}


class NoExtension:
    pass


@cache
def set_up_worker() -> Any:
    own, setups = json.loads(os.environ[VARIABLE])
    for module, settings in setups.items():
        importlib.import_module(f".{module}", __package__).set_up(**settings)
    module, _, name = (own or f"{__name__}.NoExtension").rpartition(".")
    return getattr(importlib.import_module(module), name)


def __getattr__(name: str) -> Any:
    if name != "Extension":
        raise AttributeError(name)
    return set_up_worker()
