"""Replays a golden on this machine. It needs the engine's Python, and neither Node nor a network."""

import argparse
import json
import os
import signal
import sys
import traceback
from pathlib import Path
from typing import Any

from capture.probe.messagepack import frame, read_frame, unframe
from capture.sealed.console import STDERR, STDOUT, say
from capture.sealed.mask import HIDDEN, Hide, hide_within, localized, mask, unmatched
from capture.sealed.output import Output, Stopped, describe_file
from capture.sealed.probe import Probe

JOB = Path(__file__).resolve().parent
STOPS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="the model's path here (default: the one that the job was sealed with)")
    parser.add_argument(
        "--engine", metavar="KEY=VALUE", type=setting, action="append", default=[], help="an argument of vLLM's LLM"
    )
    parser.add_argument("--out", type=Path, default=JOB / "output", help="a new folder (default: output, in the job)")
    options, unknown = parser.parse_known_args()
    if unknown:
        # argparse would quote them, and one may be a secret.
        parser.error("it takes only the options above")
    for stop in STOPS:
        # nohup asks for a hang-up to be ignored.
        if stop != signal.SIGHUP or signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, interrupt)
    try:
        job, engine = read_job(), dict(options.engine)
        if unmet := unmet_needs(job["needs"], engine):
            say(STDERR, "goldens: the job names settings whose values it does not hold.", *unmet)
            return 2
        rules, given = localized(job["rules"]), {"model": options.model, "engine": engine}
        withheld = {name: unmatched(rules, "stored", f"engine.{name}", value) for name, value in engine.items()}
        hide_given = mask(rules, [value for values in withheld.values() for value in values])
        named = {name: os.environ[name] for name in job["needs"]["env"]}
        own = unmatched(rules, "logged", "", {**given, "env": named})
        hide = mask(rules, [*own, *unmatched(rules, "inherited", "env", dict(os.environ))])
        stored = {name: HIDDEN if withheld[name] else value for name, value in engine.items()}
        model = options.model and hide_given(options.model)
        output = Output(options.out, [JOB / name for name in job["carried"]], model, stored)
    except (Stopped, OSError, ValueError) as error:
        say(STDERR, f"goldens: {error}")
        return 2
    try:
        replay(job, output, options.model, engine, hide, hide_given)
    except (Stopped, OSError) as error:
        say(STDERR, f"goldens: {error}", f"The log is {output.log.name}, and {options.out} is a partial run.")
        output.note_stop(error)
        return 2
    say(STDOUT, f"{options.out} is a run. Copy it to a machine with goldens, and compare it with its golden.")
    return 0


def unmet_needs(needs: dict[str, list[str]], engine: dict[str, Any]) -> list[str]:
    problems = []
    if unset := [name for name in needs["env"] if name not in os.environ]:
        problems.append(f"not set here: {', '.join(unset)}. Set each, to an empty value if it is not needed.")
    if missing := [name for name in needs["engine"] if name not in engine]:
        problems.append(f"not given: {', '.join(missing)}. Pass each as --engine KEY=VALUE.")
    return problems


def replay(
    job: dict[str, Any], output: Output, model: str | None, engine: dict[str, Any], hide: Hide, hide_given: Hide
) -> None:
    with open(JOB / "requests.bin", "rb") as requests:
        for start in job["starts"]:
            with Probe(job["defaults"], start["env"], output.log, hide) as probe:
                for status in start["statuses"]:
                    request = unframe(read_frame(requests) or b"")
                    if "model" in request:
                        status = status.replace(request["model"], output.index["model"] or request["model"])
                        request["model"] = model or request["model"]
                        request["arguments"].update(engine)
                    for reply in probe.perform(status, request):
                        if "model" in request:
                            # The model's config and the engine's settings repeat the arguments.
                            reply = frame(hide_within(job["rules"], unframe(reply), hide_given))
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
    if not found or not name.replace("-", "_").isidentifier() or name == "enforce_eager":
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
