"""Keeps this machine's tokens out of the output folder. The patterns come with the job."""

import os
import re
from typing import Any


class Secrets:
    def __init__(self, patterns: dict[str, str], engine: dict[str, Any]) -> None:
        self.name = re.compile(patterns["name"], re.IGNORECASE)
        given = [str(value) for name, value in {**os.environ, **engine}.items() if self.name.search(name)]
        # Shorter values, such as "1" or "true", would blank out ordinary words.
        values = sorted((value for value in given if len(value) >= 6), key=len, reverse=True)
        self.text = re.compile("|".join([*map(re.escape, values), patterns["shape"]]))

    def hide(self, text: str) -> str:
        return self.text.sub("[hidden]", text)

    def without(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {
            name: value
            for name, value in settings.items()
            if not (self.name.search(name) or self.text.search(str(value)))
        }
