"""Faults that depend on what else is in a step, and a scheduler that works ahead as it does on a GPU."""

import itertools

import torch


def requests_of(attention):
    """Per request of this step: its rows, and how many positions lie before them."""
    from vllm.forward_context import get_forward_context

    if not (metadata := get_forward_context().attn_metadata):
        return []
    own = metadata[attention.layer_name]
    starts = itertools.pairwise(own.query_start_loc.tolist())
    return [
        (slice(start, stop), int(length) - stop + start)
        for (start, stop), length in zip(starts, own.seq_lens, strict=False)
    ]


def keys_of_first_prefill(module, _fault):
    """A later prefill's keys are read from where the step's prefills start."""

    def hook(attention, args):
        query, key, value = args
        prefills = [rows for rows, _ in requests_of(attention) if rows.stop - rows.start > 1]
        wrong = key.clone()
        for rows in prefills[1:]:
            wrong[rows] = key[prefills[0].start :][: rows.stop - rows.start]
        return query, wrong, value

    module.attn.register_forward_pre_hook(hook)


def verify_steps(module, fault):
    """Scales the rows of a request that verifies drafts, from row `from` of its step on."""

    def hook(attention, _args, out):
        gains = torch.ones(len(out), 1)
        for rows, before in requests_of(attention):
            if before > 0 and 1 < rows.stop - rows.start <= 4:
                gains[rows][fault["from"] :] = fault["by"]
        return (out * gains).to(out.dtype)

    module.attn.register_forward_hook(hook)


def keep_async_scheduling():
    """vLLM switches it off on a CPU, although nothing there stands in its way."""
    from vllm.platforms.cpu import CpuPlatform

    update = CpuPlatform.check_and_update_config

    def update_and_restore(config):
        asked = config.scheduler_config.async_scheduling
        update(config)
        config.scheduler_config.async_scheduling = asked

    CpuPlatform.check_and_update_config = staticmethod(update_and_restore)


BATCH_FAULTS = {"keys-of-first-prefill": keys_of_first_prefill, "verify-steps": verify_steps}
