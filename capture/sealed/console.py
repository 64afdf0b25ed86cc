"""What the job tells whoever started it."""

import contextlib
import os
import re

STDOUT, STDERR = 1, 2
# What a terminal or a CI runner would act on, as in harness/terminal.ts.
ACTIVE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]|^\s*:(?=:)|#(?=#\w*\[)|^([-+~^])(?=\1\1 )")


def spelled_out(found: "re.Match[str]") -> str:
    return "".join(f"\\u{ord(character):04x}" for character in found[0])


def say(descriptor: int, *lines: str) -> None:
    """A closed pipe or a full disk must not end the job. `print` would fail again at exit, and set the exit code."""
    text = "\n".join(ACTIVE.sub(spelled_out, line) for line in lines)
    with contextlib.suppress(OSError):
        os.write(descriptor, f"{text}\n".encode(errors="backslashreplace"))
