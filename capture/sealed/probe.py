"""Stands where the harness would: it starts the supervisor, and passes requests and replies."""

import contextlib
import json
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, cast

from capture.probe.messagepack import frame, read_frame, unframe
from capture.probe.serve import GREETING

from .console import STDERR, say
from .output import Crashed

SOURCES = Path(__file__).parents[1] / "probe"
BOOT = "import json; given = json.loads(input()); exec(given[0]['supervisor.py']); supervise(*given)"


class Probe:
    def __init__(self, defaults: dict[str, str], env: dict[str, str], log: IO[str], hide: Callable[[str], str]) -> None:
        sources = {path.name: path.read_text(encoding="utf-8") for path in SOURCES.glob("[!.]*.py")}
        self.boot, self.log, self.hide = json.dumps([sources, defaults, env]), log, hide
        self.greeted, self.status = False, ""
        pipe = subprocess.PIPE
        # In a session of its own, the supervisor outlives a killed job, and ends the workers when its stdin closes.
        self.child = subprocess.Popen(
            [sys.executable, "-c", BOOT], stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self.requests, self.replies = cast(IO[bytes], self.child.stdin), cast(IO[bytes], self.child.stdout)
        self.logger = threading.Thread(target=self.copy_log, daemon=True)
        self.logger.start()

    def __enter__(self) -> "Probe":
        return self

    def __exit__(self, *_: object) -> None:
        # Closing the file object would first flush it, into a pipe that a busy probe does not read.
        cast(Any, self.requests).raw.close()
        self.child.wait()
        self.logger.join(2)

    def copy_log(self) -> None:
        for line in self.child.stderr or ():
            with contextlib.suppress(OSError):
                self.log.write(self.hide(line.decode(errors="replace")))

    def send(self, data: bytes) -> None:
        # A dead probe shows as the end of its replies.
        with contextlib.suppress(BrokenPipeError):
            self.requests.write(data)
            self.requests.flush()

    def perform(self, status: str, request: dict[str, Any]) -> Iterator[bytes]:
        if status != self.status:
            say(STDERR, status)
        self.status = status
        self.log.write(f"goldens job: {status}\n")
        if not self.greeted:
            self.send(f"{self.boot}\n".encode())
            self.greeted = any(line.endswith(GREETING) for line in self.replies)
        self.send(frame(request))
        while data := read_frame(self.replies):
            reply = unframe(data)
            if "error" in reply:
                raise Crashed(self.hide(reply["error"]))
            yield data
            if "result" in reply:
                return
        raise Crashed(None)
