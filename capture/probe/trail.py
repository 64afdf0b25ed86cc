"""What workers leave in the supervisor's folder, for it to read once they are dead. It imports only Python's own."""

import contextlib
import mmap
import os
import re
import struct
import time
from pathlib import Path

FOLDER_VARIABLE = "GOLDENS_FOLDER"
#: When, how many blocks so far, the pipeline stage, and the block's name.
MARK = struct.Struct("<dQI32s")


def own_folder() -> Path | None:
    """Workers on other nodes have none."""
    folder = os.environ.get(FOLDER_VARIABLE, "")
    return Path(folder) if os.path.isdir(folder) else None


class Trail:
    """The block that this worker entered last, in a mapped file that can still be read after a crash."""

    def __init__(self, stage: int) -> None:
        self.stage, self.count = stage, 0
        if folder := own_folder():
            with open(folder / f"{os.getpid()}.trail", "w+b", buffering=0) as file:
                file.write(bytes(MARK.size))
                self.memory = mmap.mmap(file.fileno(), MARK.size)
        else:
            self.memory = mmap.mmap(-1, MARK.size)

    def mark(self, block: str) -> None:
        self.count += 1
        MARK.pack_into(self.memory, 0, time.monotonic(), self.count, self.stage, block.encode())


def last_block(folder: Path) -> str:
    """Of the stage that ran last, the rank that got least far: its peers run on until they wait for it."""
    marks = [MARK.unpack(path.read_bytes().ljust(MARK.size, b"\0")) for path in folder.glob("*.trail")]
    behind = ((count, name) for _, count, stage, name in marks if stage == max(marks)[2])
    return str(min(behind, default=(0, b""))[1].rstrip(b"\0").decode())


def note_leftovers(rendezvous: str) -> None:
    """Lists what a vLLM worker that is ended leaves behind: the file that ranks meet in, and their shared memory."""
    folder, maps = own_folder(), Path("/proc/self/maps")
    if folder and maps.exists() and rendezvous.startswith("file://"):
        shared = re.findall(r"/dev/shm/(?:psm|vllm_dist)_\S+", maps.read_text(errors="replace"))
        (folder / f"{os.getpid()}.leftovers").write_text("\n".join({rendezvous.removeprefix("file://"), *shared}))


def remove_leftovers(folder: Path) -> None:
    for path in (line for note in folder.glob("*.leftovers") for line in note.read_text().splitlines()):
        with contextlib.suppress(OSError):
            os.remove(path)
