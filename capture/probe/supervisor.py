"""Starts the probe and ends all of its processes, on a machine that the harness may not be able to signal.

The harness sends this file as text, so it can import from the package only once it has written that.
"""

import contextlib
import importlib
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

GRACE_SECONDS = 3


def supervise(sources: dict[str, str], defaults: dict[str, str], env: dict[str, str]) -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
        signal.signal(stop, lambda *_: sys.exit(1))
    with tempfile.TemporaryDirectory(prefix="goldens-") as folder:
        package = Path(folder, "goldens_probe")
        package.mkdir()
        for name, text in sources.items():
            (package / name).write_text(text, encoding="utf-8")
        # Replacing the first entry also keeps the working folder, which may be a vLLM checkout, off the path.
        sys.path[0] = folder
        trail = importlib.import_module("goldens_probe.trail")
        start = f"import sys; sys.path[0] = {folder!r}; from goldens_probe.serve import main; main()"
        child = subprocess.Popen(
            [sys.executable, "-c", start],
            env={**defaults, **os.environ, **env, trail.FOLDER_VARIABLE: folder},
            start_new_session=True,
        )
        try:
            wait_for_exit_or_hangup(child)
        finally:
            for stop in (signal.SIGTERM, signal.SIGHUP, signal.SIGINT):
                signal.signal(stop, signal.SIG_IGN)
            status = child.poll()
            end_group(child)
            trail.remove_leftovers(Path(folder))
            block = trail.last_block(Path(folder))
            print(f"\ngoldens probe ended: status={status} block={block}", file=sys.stderr, flush=True)


def wait_for_exit_or_hangup(child: subprocess.Popen[bytes]) -> None:
    hangup = select.poll()
    hangup.register(0, getattr(select, "POLLRDHUP", 0))
    while child.poll() is None and not hangup.poll(100):
        pass


def end_group(child: subprocess.Popen[bytes]) -> None:
    """TERM comes first, so that vLLM's workers can free their shared memory."""
    deadline = time.monotonic() + GRACE_SECONDS
    with contextlib.suppress(ProcessLookupError):
        os.killpg(child.pid, signal.SIGTERM)
        while time.monotonic() < deadline:
            child.poll()
            os.killpg(child.pid, 0)
            time.sleep(0.02)
        os.killpg(child.pid, signal.SIGKILL)
