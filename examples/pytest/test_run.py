"""A whole replay, here the one that ships with the package. BROKEN=1 takes in its faulty layer."""

import os
from pathlib import Path

import goldens

RUNS = Path(__file__).parents[1] / "runs"


def test_replay() -> None:
    layers = "0-13" if os.getenv("BROKEN") else "0-11"
    goldens.assert_run(RUNS / "golden", RUNS / "candidate", flags=["--layer", layers])
