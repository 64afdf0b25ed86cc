"""Runs the harness's requests on a device that has shapes and no values, and prints what the probe used of it.

Reading a value there is an error, apart from a transfer, which is counted.
"""

import json
import sys
import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from toy_model import make_model, steps_of

from capture.probe.messagepack import read_frame, unframe
from capture.probe.pin import Bank


class Meter(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.live, self.held, self.peak, self.transfers, self.drawn = set(), 0, 0, 0, 0

    def __torch_dispatch__(self, func, _types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if func is torch.ops.aten._to_copy.default and args[0].is_meta and str(kwargs.get("device")) == "cpu":
            self.transfers += 1
            return torch.zeros(args[0].shape, dtype=args[0].dtype)
        result = func(*args, **kwargs)
        self.drawn += result.numel() if func.overloadpacket is torch.ops.aten.rand else 0
        for storage in (leaf.untyped_storage() for leaf in tree_leaves(result) if getattr(leaf, "is_meta", False)):
            if id(storage) not in self.live:
                self.live.add(id(storage))
                self.held += storage.nbytes()
                weakref.finalize(storage, self.release, id(storage), storage.nbytes())
        self.peak = max(self.peak, self.held)
        return result

    def release(self, storage, size):
        self.live.remove(storage)
        self.held -= size


def measure(given, passes, compiled):
    recorder, forward = make_model(given["blocks"], given["experts"], given["topK"], given["chunk"], "meta")
    meter, most = Meter(), {"held": 0, "transfers": 0}
    shapes = given["layout"]["banks"]
    stream = torch.zeros(given["chunk"], given["hidden"], dtype=torch.bfloat16, device="meta")
    with torch.no_grad(), meter:
        # What the model itself holds is not the probe's.
        meter.live |= {id(own.untyped_storage()) for own in (stream, recorder.blocks[0].module.picks)}
        if compiled:
            recorder.pin_for_good(given["layout"], given["chunk"], lambda: None)
            forward(stream)
        for settings in passes:
            if settings["kind"] != "record" and not recorder.banks:
                recorder.banks = {
                    name: {edge: Bank.blank(own["shape"], torch.bfloat16, "meta") for edge, own in edges.items()}
                    for name, edges in shapes.items()
                }
            recorder.begin(settings["kind"], settings["jobs"], 1, settings["jitter"], settings["record"])
            for requests, starts, positions in list(steps_of(settings["jobs"], given["chunk"]))[: settings["steps"]]:
                meter.transfers = 0
                recorder.enter_step(requests, starts, positions, len(positions))
                forward(stream[: len(positions)])
                most["held"] = max(most["held"], meter.held)
                recorder.leave_step()
                most["transfers"] = max(most["transfers"], meter.transfers)
            assert not recorder.end()["errors"], recorder.context.errors
    return most | {"peak": meter.peak, "drawn": meter.drawn}


given = unframe(read_frame(sys.stdin.buffer))
print(json.dumps({mode: measure(given, given[mode], mode == "compiled") for mode in ("eager", "compiled")}))
