"""Applies the job's rules to values that only this machine has, where there is no Node to do so.

What is a secret is decided in harness/secrets/. Tests hold this file to the same results.
"""

import base64
import contextlib
import os
import re
from collections.abc import Callable
from typing import Any

HIDDEN = "[hidden]"
FLAGS = re.IGNORECASE | re.ASCII

Hide = Callable[[str], str]


def localized(rules: dict[str, Any]) -> dict[str, Any]:
    """The rules, with this machine's folders in them."""
    with contextlib.suppress(OSError):
        folders = "|".join(map(re.escape, os.listdir("/")))
        return rules | {kind: rules[kind].replace(rules["topFolders"], folders) for kind in ("logged", "inherited")}
    return rules


def map_leaves(rules: dict[str, Any], name: str, value: Any, change: Callable[[str, Any], Any]) -> Any:
    """The items of a list share the list's name, and so does a key that holds data."""
    if isinstance(value, list):
        return [map_leaves(rules, name, item, change) for item in value]
    if not isinstance(value, dict):
        return change(name, value)
    keys = {key: change(name, key) for key in value if re.search(rules["dataKey"], key, FLAGS)}
    return {keys.get(key, key): map_leaves(rules, f"{name}.{key}", item, change) for key, item in value.items()}


def unmatched(rules: dict[str, Any], kind: str, name: str, value: Any) -> list[str]:
    """The values, at any depth, that a rule does not let through."""
    leaves: list[tuple[str, str]] = []
    map_leaves(rules, name, value, lambda own, leaf: leaves.append((re.sub("[-=]", "_", own), str(leaf))))
    return [leaf for own, leaf in leaves if not re.search(rules[kind], f"{own}={leaf}", FLAGS)]


def mask(rules: dict[str, Any], values: list[str]) -> Hide:
    parts = {part for value in values for finder in rules["parts"] for part in re.findall(finder, value, FLAGS)}
    forms = sorted({form for part in parts for form in (part, *in_base64(part))}, key=len, reverse=True)
    secrets = [re.compile(in_any_quoting(rules, form), FLAGS) for form in forms]

    def hide(text: str) -> str:
        for secret in secrets:
            text = secret.sub(HIDDEN, text)
        for shape in rules["shapes"]:
            text = re.sub(shape, rf"\1{HIDDEN}", text, flags=FLAGS)
        return text

    return hide


def hide_within(rules: dict[str, Any], reply: Any, hide: Hide) -> Any:
    """Applies `hide` to the texts, at any depth, that may not be stored."""

    def shown(name: str, leaf: Any) -> Any:
        return hide(leaf) if isinstance(leaf, str) and unmatched(rules, "stored", name, leaf) else leaf

    return map_leaves(rules, "", reply, shown)


def in_base64(part: str) -> list[str]:
    data = os.fsencode(part)
    groups = [data, *(data[skip : len(data) - (len(data) - skip) % 3] for skip in range(3))]
    return [base64.b64encode(group).decode() for group in groups if len(group) >= 4]


def in_any_quoting(rules: dict[str, Any], form: str) -> str:
    plain = re.sub(rules["escaped"], "%", form, flags=FLAGS)
    return re.sub(
        rules["special"], lambda run: f"{rules['written']}{{{len(run[0])},{8 * len(run[0])}}}?", plain, flags=FLAGS
    )
