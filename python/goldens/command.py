"""Runs the command line."""

import os
import shlex
import subprocess

StrPath = str | os.PathLike[str]


class GoldensError(Exception):
    """No verdict was reached: a bad file or argument, or runs that do not match."""


def run_goldens(*arguments: StrPath) -> str:
    """What the command printed. Exit codes 1 and 3 are verdicts, which are the caller's to read."""
    command = shlex.split(os.environ.get("GOLDENS_COMMAND", "")) or ["goldens"]
    try:
        done = subprocess.run(
            [*command, *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
        )
    except OSError as error:
        raise GoldensError(
            f"cannot run {command[0]} ({error.strerror}). Install the npm package, "
            "or set GOLDENS_COMMAND to a command such as `npx goldens`."
        ) from None
    if done.returncode not in (0, 1, 3) or not done.stdout:
        raise GoldensError(
            done.stderr.strip() or f"{shlex.join(command)} printed nothing, and exited {done.returncode}"
        )
    return done.stdout
