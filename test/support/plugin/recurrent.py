"""Faults in how vLLM carries a recurrent block's state from one step to the next."""

import copy

import torch


def with_initial_state(value):
    """Tells one block's kernels that every prompt in the step has a state to go on from, or that none has."""

    def plant(module, _fault):
        def hook(*_):
            from vllm.forward_context import get_forward_context

            if metadata := get_forward_context().attn_metadata:
                own = metadata[module.prefix] = copy.copy(metadata[module.prefix])
                for name, flags in vars(own).items():
                    if "has_initial_state" in name and flags is not None:
                        setattr(own, name, torch.full_like(flags, value))

        module.register_forward_pre_hook(hook)

    return plant


RECURRENT_FAULTS = {"stale-state": with_initial_state(True), "lost-state": with_initial_state(False)}
