"""A forward pass that waits at each of some modules, so that many passes can go through one module before the next.

A thread holds the pass's place in the model's own code, whatever that carries from layer to layer. The modules
themselves run on the caller's thread, and only one thread runs at a time.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any

import torch
from torch import nn


@dataclass
class Call:
    path: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Paused(threading.Thread):
    def __init__(self, forward: Callable[[], Any]) -> None:
        super().__init__(daemon=True)
        self.forward = forward
        self.requests: SimpleQueue[Any] = SimpleQueue()
        self.answers: SimpleQueue[Any] = SimpleQueue()
        self.start()
        self.wait()

    def run(self) -> None:
        try:
            with torch.inference_mode():
                self.requests.put(self.forward())
        except Exception as error:
            self.requests.put(error)

    def wait(self) -> None:
        #: The call that it waits at, or in the end what the pass returned.
        self.state = self.requests.get()
        if isinstance(self.state, Exception):
            raise self.state

    def resume(self, result: Any) -> None:
        self.answers.put(result)
        self.wait()


def pause_at(module: nn.Module, path: str) -> None:
    def ask(*args: Any, **kwargs: Any) -> Any:
        paused = threading.current_thread()
        assert isinstance(paused, Paused)
        paused.requests.put(Call(path, args, kwargs))
        return paused.answers.get()

    vars(module)["forward"] = ask


def unpaused(module: nn.Module) -> nn.Module:
    del vars(module)["forward"]
    return module
