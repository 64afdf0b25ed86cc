"""Keeps this machine's tokens out of the output folder. The patterns come with the job."""

import os
import re
from typing import Any


class Secrets:
    def __init__(self, patterns: dict[str, str], engine: dict[str, Any]) -> None:
        self.name = re.compile(patterns["name"], re.IGNORECASE)
        # Logs are read line by line. Shorter values, such as "1" or "true", would blank out ordinary words.
        values = re.findall(r"\S.{4,}\S", "\n".join(self.values_in([dict(os.environ), engine])))
        values.sort(key=len, reverse=True)
        self.text = re.compile("|".join([*map(re.escape, values), patterns["shape"]]))

    def values_in(self, value: Any, name: str = "") -> list[str]:
        if isinstance(value, dict):
            return [found for key, item in value.items() for found in self.values_in(item, key)]
        if isinstance(value, list):
            return [found for item in value for found in self.values_in(item, name)]
        # A number under such a name is a token id.
        return [value] if isinstance(value, str) and self.name.search(name) else []

    def hide(self, text: str) -> str:
        return self.text.sub("[hidden]", text)

    def without(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in settings.items()
            if not (self.name.search(name) or self.values_in(value) or self.text.search(str(value)))
        }
