"""Runs the same pinned passes eagerly and from graphs of padded batches, and prints how what they recorded differs.

With a GPU the graphs are CUDA's. Without one, a stand-in replays the captured kernels, and no Python of the taps.
"""

import json

import numpy as np
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from toy_model import make_model, steps_of

from capture.probe.wire import pack, unpack

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
IDS, WIDTH, SIZES = [(0, "attn"), (0, "mlp"), (1, "attn"), (1, "moe")], 64, [32, 8, 4]
NAMES = [f"layer {layer} {site}" for layer, site in IDS]
random = np.random.default_rng(0)


class Kernels(TorchDispatchMode):
    def __enter__(self):
        self.calls = []
        return super().__enter__()

    def __torch_dispatch__(self, func, _types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        assert all(isinstance(leaf, torch.Tensor) for leaf in tree_leaves(result)), f"{func} reads a value on the host"
        self.calls.append((func, args, kwargs or {}, result))
        return result

    def replay(self):
        for func, args, kwargs, result in self.calls:
            for old, new in zip(tree_leaves(result), tree_leaves(func(*args, **kwargs)), strict=True):
                if old.data_ptr() != new.data_ptr():
                    old.copy_(new)


def capture(run):
    run()
    graph = torch.cuda.CUDAGraph() if DEVICE == "cuda" else Kernels()
    with torch.cuda.graph(graph) if DEVICE == "cuda" else graph:
        run()
    return graph


def job(number, prompt, steps):
    def ints(top):
        return random.integers(0, top, prompt + steps - 1).astype("<i4").tobytes()

    plans = {name: {"input": ints(5), "output": ints(3), "keep": ints(3)} for name in NAMES}
    return {"id": str(number), "prompt": [0] * prompt, "steps": steps, "plans": plans}


def bank(rows):
    return pack(torch.from_numpy(random.normal(size=(rows, WIDTH))).bfloat16())


BANKS = {name: {"input": bank(5), "output": bank(3)} for name in NAMES}
PASSES = [
    ("pin", [job(0, 40, 4), job(1, 9, 6), job(2, 3, 2)]),
    ("copies", [job(at, 7, 3) for at in range(5)]),
    ("pin", [job(0, 5, 3)]),
]


@torch.inference_mode()
def record(graphed):
    recorder, forward = make_model(IDS, 16, 6, SIZES[0], DEVICE)
    stream = torch.zeros(SIZES[0], WIDTH, dtype=torch.bfloat16, device=DEVICE)
    if graphed:
        layout = {"room": {"values": 200, "attn": 64, "moe": 32}, "dither": {"copies": 5, "positions": 10}}
        recorder.pin_for_good({"banks": BANKS, **layout}, SIZES[0], lambda: None)
        graphs = {size: capture(lambda size=size: forward(stream[:size])) for size in SIZES}
    for name, banks in BANKS.items():
        recorder.set_bank(name, banks)
    kept = {}
    for at, (kind, jobs) in enumerate(PASSES):
        recorder.begin(kind, jobs, 1, 0, NAMES)
        for requests, starts, positions in steps_of(jobs, SIZES[0]):
            rows = len(positions)
            size = min(size for size in SIZES if size >= rows) if graphed else rows
            stream.fill_(torch.nan)[:rows] = (positions[:, None] * torch.arange(WIDTH)).sin()
            recorder.enter_step(requests, starts, positions, size)
            graphs[size].replay() if graphed else forward(stream[:rows])
        ended = recorder.end()
        assert not ended["errors"], ended["errors"]
        for name in ended["kept"]:
            for owner, roles in recorder.take(name).items():
                kept |= {(at, name, owner, role): rows for role, rows in roles.items()}
    return kept


def same(ours, theirs):
    # A sketch's product may round another way in a batch of another size.
    values = [unpack(rows["tensor"]).float() for rows in (ours, theirs)]
    return ours["positions"] == theirs["positions"] and torch.allclose(*values, rtol=2e-3, atol=1e-4)


eager, graphed = record(False), record(True)
differing = [
    key for key in eager | graphed if key not in eager or key not in graphed or not same(eager[key], graphed[key])
]
print(json.dumps({"device": DEVICE, "roles": sorted({key[-1] for key in eager}), "differing": differing}))
