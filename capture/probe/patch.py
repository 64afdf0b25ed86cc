from collections.abc import Callable
from contextlib import ExitStack
from typing import Any


def watch(stack: ExitStack, owner: Any, name: str, after: Callable[..., None]) -> None:
    """Until the stack closes, calls `after(result, *args, **kwargs)` whenever this instance's method returns."""
    original = getattr(owner, name)

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        result = original(*args, **kwargs)
        after(result, *args, **kwargs)
        return result

    replace(stack, owner, name, wrapper)


def replace(stack: ExitStack, owner: Any, name: str, value: Any) -> None:
    if name in vars(owner):
        stack.callback(setattr, owner, name, vars(owner)[name])
    else:
        stack.callback(delattr, owner, name)
    setattr(owner, name, value)
