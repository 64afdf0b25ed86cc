"""Each model that is loaded gets a fault in the next weight of one layer, which moves its module's output by 5%."""

import itertools
import json

import torch

WANTED = 0.05
turns = itertools.count()


@torch.inference_mode()
def spoil_next_weight(model, layer, fault):
    """Writes which weight it was to `fault["log"]`."""
    weights = [(name, weight) for name, weight in layer.state_dict().items() if weight.is_floating_point()]
    turn = next(turns)
    name, weight = weights[turn]
    noise = torch.randn(weight.shape, generator=torch.Generator().manual_seed(turn)).sign()
    sound, before = weight.clone(), outputs_of(model, layer)
    # A convolution is never called, since its block reads the weight. Then the block is its module.
    module = max((path for path in before if f".{name}".startswith(f".{path}.") or not path), key=len)
    size, moved = WANTED * (float(sound.float().square().mean().sqrt()) or 1), 0
    for _ in range(8):
        weight.copy_(sound.float() + size * noise)
        pairs = zip(before[module], outputs_of(model, layer)[module], strict=True)
        moved = max(distance(old, new) for old, new in pairs)
        if WANTED <= moved < 1.3 * WANTED:
            break
        size *= min(4, 1.1 * WANTED / max(moved, 1e-6))
    with open(fault["log"], "w") as log:
        json.dump({"weight": name, "moved": moved, "left": len(weights) - turn - 1}, log)


def distance(old, new):
    """Between picks, it is the share that the old ones lack."""
    if not old.is_floating_point():
        return 1 - float((new[..., None] == old[..., None, :]).any(-1).float().mean())
    return float((new - old).float().norm() / old.float().norm())


def outputs_of(model, layer):
    outputs = {}

    def keep(path, result):
        values = [value for value in (result if isinstance(result, tuple) else [result]) if torch.is_tensor(value)]
        outputs[path] = [value.nan_to_num(0, 0, 0) for value in values if value.is_floating_point()] or values

    hooks = [
        module.register_forward_hook(lambda _m, _a, result, path=path: keep(path, result))
        for path, module in layer.named_modules()
    ]
    model.model.forward(torch.arange(96)[None], use_cache=False)
    for hook in hooks:
        hook.remove()
    return outputs
