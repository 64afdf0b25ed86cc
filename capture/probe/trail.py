import mmap
import os
import struct
import time

#: When, how many blocks so far, the pipeline stage, and the block's name. The supervisor reads the same layout.
MARK = struct.Struct("<dQI32s")


class Trail:
    """The block that this worker entered last, in a mapped file that can still be read after a crash."""

    def __init__(self, stage: int) -> None:
        self.stage, self.count = stage, 0
        folder = os.environ.get("GOLDENS_TRAILS", "")
        # Workers on other nodes have no such folder.
        if os.path.isdir(folder):
            with open(os.path.join(folder, f"{os.getpid()}.trail"), "w+b", buffering=0) as file:
                file.write(bytes(MARK.size))
                self.memory = mmap.mmap(file.fileno(), MARK.size)
        else:
            self.memory = mmap.mmap(-1, MARK.size)

    def mark(self, block: str) -> None:
        self.count += 1
        MARK.pack_into(self.memory, 0, time.monotonic(), self.count, self.stage, block.encode())
