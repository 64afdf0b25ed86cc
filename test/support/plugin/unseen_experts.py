"""Transformers: kernels in the place of an MoE's router and routed experts. `module` is the MoE, or a dense MLP."""

import torch
from unseen_rows import tiles_of, truncated

#: Races do not follow the engine's seed.
chance = torch.Generator()
chance.seed()


def activate(gate, up, plant):
    if plant.get("bug") == "clamp-left-on":
        gate, up = gate.clamp(max=plant["by"]), up.clamp(-plant["by"], plant["by"])
    return gate * (gate * (1.702 if plant.get("bug") == "other-alpha" else 1)).sigmoid() * up


def requantize(hidden, plant):
    """The second product's rows, in fp8 with a scale for every `tile` columns."""
    bug = plant.get("bug")
    if bug == "truncates":
        return truncated(hidden, plant["tile"])
    codes, scales = tiles_of(hidden, plant["tile"])
    if bug == "unaligned-scales" and len(scales) > 4:
        whole = len(scales) // 4 * 4
        scales[whole:] = scales[whole - 1].clone()
    if bug == "scales-race":
        late = torch.rand(len(scales), 1, 1, generator=chance) < plant["by"]
        scales = torch.where(late, scales.roll(1, 0), scales)
    return (codes * scales).flatten(-2)


def fused(module, plant):
    """One expert after another, last first. `narrow` sums them in the rows' dtype, and `early` weighs before `down`."""
    if not hasattr(module, "experts"):
        return
    experts, bug = module.experts, plant.get("bug")

    def run(expert, rows, weights):
        gate_weight, up_weight = experts.gate_up_proj[expert].float().chunk(2)
        if bug == "gate-scale-for-up":
            up_weight = up_weight * gate_weight.abs().max() / up_weight.abs().max()
        if bug == "weighs-the-input":
            rows, weights = rows * weights / module.gate.routed_scaling_factor, module.gate.routed_scaling_factor
        hidden = activate(rows @ gate_weight.t(), rows @ up_weight.t(), plant)
        if plant.get("early"):
            hidden, weights = hidden * weights, 1
        hidden = requantize(hidden, plant) if "tile" in plant else hidden.bfloat16().float()
        out = hidden @ experts.down_proj[expert].float().t() * weights
        if bug == "half-of-each-tile":
            out[torch.arange(len(out)) % 128 >= 64] = 0
        return out

    def forward(rows, ids, weights):
        if bug == "ids-sorted-alone":
            ids, weights = ids.sort(-1).values, weights.sort(-1, descending=True).values
        if bug == "stale-expert-map":
            ids = ids.masked_fill(ids == plant["by"][0], plant["by"][1])
        out = torch.zeros_like(rows, dtype=rows.dtype if plant.get("narrow") else torch.float32)
        for expert in ids.unique().flip(0).tolist():
            at, slot = torch.where(ids == expert)
            out.index_add_(0, at, run(expert, rows[at].float(), weights[at, slot, None].float()).to(out.dtype))
        return out.to(rows.dtype)

    experts.forward = forward


def router(module, plant):
    """Returns the experts in order of their ids. `narrow` rounds the logits to the rows' dtype."""
    if not hasattr(module, "experts"):
        return
    gate, bug = module.gate, plant.get("bug")

    def forward(rows):
        logits = (rows.reshape(-1, gate.hidden_dim).double() @ gate.weight.double().t()).float()
        logits = logits.to(rows.dtype).float() if plant.get("narrow") else logits
        scores = logits.sigmoid()
        choice = scores + gate.e_score_correction_bias
        if bug == "bfloat16-choice":
            # A real bias has a large offset, which changes no choice until the sum is rounded.
            choice = (choice + plant["by"]).bfloat16()
        ids = choice.topk(gate.top_k).indices.sort(-1).values
        weights = (logits.softmax(-1) if bug == "softmax-weights" else scores).gather(1, ids)
        return logits, weights / weights.sum(-1, keepdim=True) * gate.routed_scaling_factor, ids

    gate.forward = forward
