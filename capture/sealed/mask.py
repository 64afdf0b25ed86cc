"""Applies the job's rules to values that only this machine has. What is a secret is decided in harness/secrets/."""

import base64
import contextlib
import os
import re
from collections.abc import Callable, Iterator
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


def is_data(rules: dict[str, Any], key: Any) -> bool:
    return bool(re.search(rules["dataKey"], str(key), FLAGS))


def unmatched(rules: dict[str, Any], kind: str, name: str, value: Any) -> Iterator[str]:
    """The values, at any depth, that a rule does not let through."""
    if isinstance(value, dict):
        for key, item in value.items():
            if is_data(rules, key):
                yield from unmatched(rules, kind, name, key)
            yield from unmatched(rules, kind, f"{name}.{re.sub('[-=]', '_', key)}", item)
    elif isinstance(value, list):
        for item in value:
            yield from unmatched(rules, kind, name, item)
    elif not re.search(rules[kind], f"{name}={value}", FLAGS):
        yield str(value)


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


def hide_within(rules: dict[str, Any], name: str, value: Any, hide: Hide) -> Any:
    """Applies `hide` to the texts, at any depth, that may not be stored."""
    if isinstance(value, dict):
        keys = {key: hide_within(rules, name, key, hide) for key in value if is_data(rules, key)}
        return {keys.get(key, key): hide_within(rules, f"{name}.{key}", item, hide) for key, item in value.items()}
    if isinstance(value, list):
        return [hide_within(rules, name, item, hide) for item in value]
    return hide(value) if isinstance(value, str) and any(unmatched(rules, "stored", name, value)) else value


def in_base64(part: str) -> list[str]:
    data = os.fsencode(part)
    groups = [data, *(data[skip : len(data) - (len(data) - skip) % 3] for skip in range(3))]
    return [base64.b64encode(group).decode() for group in groups if len(group) >= 6]


def in_any_quoting(rules: dict[str, Any], form: str) -> str:
    plain = re.sub(rules["escaped"], "%", form, flags=FLAGS)
    return re.sub(
        rules["special"], lambda run: f"{rules['written']}{{{len(run[0])},{8 * len(run[0])}}}?", plain, flags=FLAGS
    )
