import mmap
import os
from collections.abc import Callable
from functools import partial

SIZE = 32


class Trail:
    """The block entered last, in a mapped file that the supervisor can still read after a crash."""

    def __init__(self) -> None:
        path = os.environ.get("GOLDENS_TRAIL", "")
        # Workers on other nodes have no such file.
        if os.path.exists(path):
            with open(path, "r+b") as file:
                self.memory = mmap.mmap(file.fileno(), SIZE)
        else:
            self.memory = mmap.mmap(-1, SIZE)

    def marker(self, name: str) -> Callable[[], None]:
        return partial(self.memory.__setitem__, slice(SIZE), name.encode().ljust(SIZE, b"\0"))
