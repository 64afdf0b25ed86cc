"""Replays a golden on this machine. It needs the engine's Python, and neither Node nor a network."""

import argparse
import json
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from capture.probe.messagepack import read_frame, unframe
from capture.sealed.console import STDERR, STDOUT, say
from capture.sealed.output import Output, Stopped, describe_file
from capture.sealed.probe import Probe
from capture.sealed.secrets import Secrets

JOB = Path(__file__).resolve().parent
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="the model's path here (default: the one that the job was sealed with)")
    parser.add_argument(
        "--engine", metavar="KEY=VALUE", type=setting, action="append", default=[], help="an argument of vLLM's LLM"
    )
    parser.add_argument("--out", type=Path, default=JOB / "output", help="a new folder (default: output, in the job)")
    options = parser.parse_args()
    for stop in STOPS:
        # nohup asks for a hang-up to be ignored.
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, interrupt)
    try:
        job, engine = read_job(), dict(options.engine)
        secrets = Secrets(job["secrets"], engine)
        output = Output(options.out, [JOB / name for name in job["carried"]], options.model, secrets.without(engine))
    except (Stopped, OSError, ValueError) as error:
        say(STDERR, f"goldens: {error}")
        return 2
    try:
        replay(job, output, secrets, options.model, engine)
    except (Stopped, OSError) as error:
        say(STDERR, f"goldens: {error}", f"The log is {output.log.name}, and {options.out} is a partial run.")
        output.note_stop(error)
        return 2
    say(STDOUT, f"{options.out} is a run. Copy it to a machine with goldens, and compare it with its golden.")
    return 0


def replay(job: dict[str, Any], output: Output, secrets: Secrets, model: str | None, engine: dict[str, Any]) -> None:
    with open(JOB / "requests.bin", "rb") as requests:
        for start in job["starts"]:
            with Probe(job["defaults"], start["env"], output.log, secrets.hide) as probe:
                for status in start["statuses"]:
                    request = unframe(read_frame(requests) or b"")
                    if "model" in request:
                        status = status.replace(request["model"], model or request["model"])
                        request["model"] = model or request["model"]
                        request["arguments"].update(engine)
                    for reply in probe.perform(status, request):
                        output.add(reply)
                    output.commit()


def read_job() -> dict[str, Any]:
    """A bank that was damaged on the way here would look like a faulty kernel."""
    job: dict[str, Any] = json.loads((JOB / "job.json").read_bytes())
    for name, expected in job["files"].items():
        if describe_file(JOB / name) != expected:
            raise Stopped(f"{JOB / name} does not match its checksum. Copy the job again.")
    return job


def setting(text: str) -> tuple[str, Any]:
    name, found, value = text.partition("=")
    if not name or not found or "." in name or name == "enforce_eager":
        raise argparse.ArgumentTypeError("give a whole argument as KEY=VALUE; the job itself sets enforce_eager")
    try:
        parsed = json.loads({"True": "true", "False": "false", "None": "null"}.get(value, value))
    except ValueError:
        parsed = value
    return name.replace("-", "_"), value if name.endswith("revision") else parsed


def interrupt(number: int, _: object) -> None:
    for stop in STOPS:
        signal.signal(stop, signal.SIG_IGN)
    raise Stopped(f"stopped by {signal.Signals(number).name}")


if __name__ == "__main__":
    try:
        sys.exit(main())
    except Exception:
        # Python's own code for a crash is 1, which a gate reads as a fault in the port.
        say(STDERR, *traceback.format_exc().splitlines())
        sys.exit(2)
