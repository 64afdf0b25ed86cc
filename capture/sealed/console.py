"""What the job tells whoever started it."""

import contextlib
import os

STDOUT, STDERR = 1, 2


def say(descriptor: int, text: str) -> None:
    """A closed pipe or a full disk must not end the job. `print` would fail again at exit, and set the exit code."""
    with contextlib.suppress(OSError):
        os.write(descriptor, f"{text}\n".encode(errors="backslashreplace"))
