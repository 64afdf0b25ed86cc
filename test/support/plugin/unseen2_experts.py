"""Transformers: kernels in the place of an MoE's router and experts. `module` is the MoE, or a dense MLP."""

import torch
from unseen2_rows import block_scales, spread, through_fp8
from unseen_experts import chance


def grouped(module, plant):
    """Experts are dealt to `ranks`, whose sums are rounded and then added. `tile` rounds what `down` reads."""
    if not hasattr(module, "experts"):
        return
    experts, bug, ranks = module.experts, plant.get("bug"), plant.get("ranks", 1)

    def run(expert, rows):
        gate, up = (rows @ experts.gate_up_proj[expert].float().t()).chunk(2, -1)
        hidden = (torch.nn.functional.gelu(gate) if bug == "gelu" else torch.nn.functional.silu(gate)) * up
        hidden = through_fp8(hidden, plant) if "tile" in plant else hidden.to(experts.down_proj.dtype).float()
        down = experts.down_proj[expert].float()
        if bug == "scales-by-local-id":
            local = experts.down_proj[expert // ranks]
            down = down * spread(block_scales(local, 32) / block_scales(down, 32), 32, down)
        return hidden @ down.t()

    def forward(rows, ids, weights):
        sums = torch.zeros(ranks, *rows.shape)
        for expert in ids.unique().tolist():
            at, slot = torch.where(ids == expert)
            if bug == "dispatch-overflows":
                at, slot = at[: plant["by"]], slot[: plant["by"]]
            out = run(expert, rows[at].float()) * weights[at, slot, None].float()
            if bug == "last-row-of-block-lost":
                out[plant["by"] - 1 :: plant["by"]] = 0
            sums[expert % ranks].index_add_(0, at, out)
        return sum(sums.to(rows.dtype))

    experts.forward = forward


def router(module, plant):
    """Returns the experts worst first. `groups` keeps each row to the better half of so many groups of experts."""
    if not hasattr(module, "experts"):
        return
    gate, bug = module.gate, plant.get("bug")

    def forward(rows):
        parts = zip(rows.reshape(-1, gate.hidden_dim).chunk(4, -1), gate.weight.chunk(4, -1), strict=True)
        logits = sum(part.float() @ weight.float().t() for part, weight in parts)
        scores, bias = logits.sigmoid(), gate.e_score_correction_bias
        # A real bias has a large `offset`, which changes no choice.
        choice = scores + bias + plant.get("offset", 0)
        if "groups" in plant:
            groups = choice.unflatten(-1, (plant["groups"], -1))
            worse = groups.topk(2).values.sum(-1).topk(plant["groups"] // 2, largest=False).indices
            choice = groups.scatter(1, worse[..., None].expand(-1, -1, groups.shape[-1]), -torch.inf).flatten(1)
        ids = choice.topk(gate.top_k).indices.flip(-1)
        weights = (choice if bug == "bias-in-weights" else scores).gather(1, ids)
        total = weights.sum(-1, keepdim=True)
        if bug == "normalized-over-one-more":
            total = scores.gather(1, choice.topk(gate.top_k + 1).indices).sum(-1, keepdim=True)
        return logits, weights * (gate.routed_scaling_factor / total), ids

    gate.forward = forward


def shared_stream(module, plant):
    """The shared expert runs on another stream that nothing waits for. A share `by` of its tiles of rows come late."""

    def hook(_module, _args, out):
        late = torch.rand(out.shape[-2] // 4 + 1, generator=chance) < plant["by"]
        return out.masked_fill(late.repeat_interleave(4)[: out.shape[-2], None], 0)

    if hasattr(module, "shared_experts"):
        module.shared_experts.register_forward_hook(hook)
