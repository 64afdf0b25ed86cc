"""Answers the harness's requests: length-prefixed MessagePack on stdin and stdout."""

import importlib
import os
import select
import signal
import threading
import traceback
from collections.abc import Callable
from typing import IO, Any

from .messagepack import frame, read_frame, unframe

GREETING = b"goldens probe ready\n"

Message = dict[str, Any]
Send = Callable[[Message], None]


def main() -> None:
    # Native libraries print to descriptor 1, so the protocol moves away before any of them loads.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=die_with_parent, args=(os.getppid(),), daemon=True).start()
    serve(requests, replies)
    # The supervisor ends the group, workers included.
    os._exit(0)


def die_with_parent(parent: int) -> None:
    """A supervisor that was killed outright cannot clean up."""
    while os.getppid() == parent:
        select.select([], [], [], 0.5)
    os.killpg(0, signal.SIGKILL)


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    def send(message: Message) -> None:
        replies.write(frame(message))
        replies.flush()

    replies.write(GREETING)
    replies.flush()
    handlers: dict[str, Any] = {}
    while data := read_frame(requests):
        request = unframe(data)
        try:
            backend, operation = request.pop("backend"), request.pop("op")
            if backend not in handlers:
                handlers[backend] = importlib.import_module(f".{backend}_engine", __package__).Engine(send)
            send({"result": getattr(handlers[backend], operation)(**request)})
        except Exception as error:
            traceback.print_exc()
            send({"error": f"{type(error).__name__}: {error}"})
            return
