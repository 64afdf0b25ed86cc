"""Feeds requests to vLLM wave by wave, so that they meet in the steps that the harness planned."""

import itertools
import uuid
from typing import Any

from vllm import SamplingParams

from .step import WARMING

#: A request's id and length limit, and what it is asked.
Request = tuple[str, int, dict[str, Any]]

serial = itertools.count()


def run_waves(engine: Any, jobs: list[dict[str, Any]]) -> list[list[int]]:
    """Each job's tokens."""
    warming: list[Request] = []
    waves: dict[int, list[Request]] = {}
    names = [f"{job['id']}-{next(serial)}" for job in jobs]
    for name, job in zip(names, jobs, strict=True):
        # A salt of its own keeps a case from meeting KV that another case or pass left in the prefix cache.
        prompt = {"prompt_token_ids": job["prompt"], "cache_salt": uuid.uuid4().hex}
        waves.setdefault(job["wave"], []).append((name, job["steps"], prompt))
        if job["warm"]:
            warming.append((name + WARMING, 1, prompt | {"prompt_token_ids": job["prompt"][: job["warm"]]}))
    drain(engine, [warming])
    tokens = drain(engine, [waves[wave] for wave in sorted(waves)])
    return [tokens[name] for name in names]


def drain(engine: Any, waves: list[list[Request]]) -> dict[str, list[int]]:
    """A wave enters once all of the one before have decoded a step, and in a step in which they decode again."""
    config = engine.vllm_config
    # A scheduler that works ahead lets a request decode only once in as many steps as the pipeline has stages.
    # One that does not, schedules a request again as soon as its token is out.
    period = config.parallel_config.pipeline_parallel_size if config.scheduler_config.async_scheduling else 1
    tokens: dict[str, list[int]] = {}
    waiting, latest = waves[::-1], list[Request]()
    for step in itertools.count():
        has_decoded = all(len(tokens[name]) >= min(2, steps) for name, steps, _ in latest)
        if waiting and has_decoded and (step % period == 0 or engine.get_num_unfinished_requests() == 0):
            latest = waiting.pop()
            for name, steps, prompt in latest:
                tokens[name] = []
                sampling = SamplingParams(temperature=0, max_tokens=steps, ignore_eos=True, detokenize=False)
                engine.add_request(name, prompt, sampling)
        # Data-parallel ranks answer this together, so each must ask once a step.
        if not engine.has_unfinished_requests():
            break
        for output in engine.step():
            tokens[output.request_id] = list(output.outputs[0].token_ids)
    return tokens
