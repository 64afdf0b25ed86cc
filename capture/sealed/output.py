"""A job's output folder. Whenever the job dies, its index describes the replies to the requests that finished."""

import contextlib
import hashlib
import json
import os
import shutil
from pathlib import Path
from typing import Any

from capture.probe.serve import GREETING


class Stopped(Exception):
    """Why the job cannot go on."""


class Crashed(Stopped):
    def __init__(self, reported: str | None) -> None:
        super().__init__(reported or "the engine died")
        self.reported = reported


class Output:
    def __init__(self, folder: Path, carried: list[Path], model: str | None, engine: dict[str, Any]) -> None:
        if folder.exists() and any(folder.iterdir()):
            raise Stopped(f"{folder} is not empty. Remove it, or choose another --out.")
        folder.mkdir(parents=True, exist_ok=True)
        files = {path.name: describe_file(shutil.copyfile(path, folder / path.name)) for path in carried}
        self.folder = folder
        self.index: dict[str, Any] = {"model": model, "engine": engine, "files": files}
        self.log = (folder / "engine.log").open("w", encoding="utf-8", buffering=1)
        self.replies = (folder / "replies.bin").open("wb")
        self.hash = hashlib.sha256()
        self.add(GREETING)
        self.commit()

    def add(self, reply: bytes) -> None:
        self.replies.write(reply)
        self.hash.update(reply)

    def commit(self) -> None:
        self.replies.flush()
        os.fsync(self.replies)
        self.index["files"]["replies.bin"] = {"size": self.replies.tell(), "sha256": self.hash.hexdigest()}
        self.write_index()

    def note_stop(self, error: Exception) -> None:
        self.index["stop"] = str(error)
        if isinstance(error, Crashed):
            self.index["crash"] = {"reported": error.reported}
        # On a full disk the last index stays, and already describes a partial run.
        with contextlib.suppress(OSError):
            self.write_index()

    def write_index(self) -> None:
        draft = self.folder / ".sealed-output.json"
        draft.write_text(json.dumps(self.index, indent=1), encoding="utf-8")
        draft.replace(self.folder / "sealed-output.json")


def describe_file(path: Path) -> dict[str, Any]:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(2**20):
            digest.update(chunk)
        return {"size": file.tell(), "sha256": digest.hexdigest()}
