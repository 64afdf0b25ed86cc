"""The plants of ../sweep/unseen-3.ts. Each is a kernel, sound unless `bug` names a way to break it."""

import torch
from fp8_kernels import quantize, rounded
from unseen2_rows import cast
from unseen_attention import MASKED, scores_of, serve
from unseen_indexer import turn
from unseen_rows import tiles_of

PAGE = 16


def through_int8(rows):
    scales = rows.abs().amax(-1, keepdim=True).clamp_min(1e-12) / 127
    return (rows / scales).round() * scales


def ring_attention(module, plant):
    """Keys are dealt to `ranks` in turn, and the ranks' results merged. `int8` rounds queries and centred keys."""
    bug, by, ranks = plant.get("bug"), plant.get("by"), plant.get("ranks", 2)

    def kernel(query, keys, values, visible):
        rows, length = visible.shape
        at, columns = torch.arange(length - rows, length)[:, None], torch.arange(length)
        if plant.get("int8"):
            query, keys = through_int8(query), through_int8(keys - keys.mean(1, keepdim=True))
        if bug == "captured-length" and rows == 1 and visible[:, :by].any():
            visible = visible & (columns < by)
        if bug == "partition-reused" and rows > 1 and length > 2 * by:
            visible = (visible & (columns < 2 * by)) | (columns == 0)
        if bug == "context-one-short" and 1 < rows < length:
            visible = visible & (columns < at)
        if bug == "page-tail-unmasked" and rows == 1:
            # A recycled page still holds rows, for which the first of this request stand in.
            stale = torch.arange(-length % PAGE) % length
            keys, values = torch.cat([keys, keys[:, stale]], 1), torch.cat([values, values[:, stale]], 1)
            visible = torch.cat([visible, visible.new_ones(1, len(stale))], 1)
        scores = scores_of(module, query * by**2 if bug == "mscale-left-on" else query, keys, visible)
        if bug == "prefix-counted-twice":
            scores[..., :by] += (at >= by) * torch.tensor(2.0).log()
        outs, sums = [], []
        for rank in range(min(ranks, length)):
            part = scores[..., rank::ranks]
            weights = part.softmax(-1)
            weights = cast(weights) * (weights >= 2**-6) if bug == "probabilities-flushed" else weights
            outs.append((weights @ values[:, rank::ranks]).bfloat16().float())
            sums.append(part.logsumexp(-1, keepdim=True).clamp_min(MASKED))
        sums = torch.stack(sums)
        if bug == "sums-of-first-head" and rows == 1:
            sums = sums[:, :1]
        return (sums.softmax(0) * torch.stack(outs)).sum(0)

    serve(module, kernel)


def paged_latent(module, plant):
    """Attention reads the latent through fp8 with a scale for every `tile` columns, or through `int8`."""
    expand, bug = module.expand_kv, plant.get("bug")
    step = {}
    module.q_a_proj.register_forward_pre_hook(lambda _m, args: step.update(rows=args[0].shape[1]))

    def expand_kv(latent, rope):
        held, decode = latent[0, 0].float(), step["rows"] == 1
        at = torch.arange(len(held))
        codes, scales = tiles_of(held, plant.get("tile", PAGE))
        if bug == "first-tile-scale":
            scales = scales[:, :1]
        if bug == "page-scale-overwritten":
            scales = scales[(at // PAGE * PAGE + PAGE - 1).clamp_max(len(held) - 1)]
        if bug == "subnormals-misread":
            # One static scale leaves the small values subnormal, and a fast conversion flushes them.
            codes = cast(held / plant["by"]).unflatten(-1, codes.shape[1:])
            codes, scales = codes * (codes.abs() >= 2**-6), plant["by"]
        read = through_int8(held) if plant.get("int8") else (codes * scales).flatten(-2)
        if bug == "page-edge-slot" and decode:
            source = torch.where(at % PAGE == PAGE - 1, at - PAGE + 1, at)
            read, rope = read[source], rope[:, :, source]
        if bug == "rope-read-as-fnuz" and decode:
            rope = rope / 2
        if plant.get("fp8Rope"):
            rope = rounded(rope).to(rope.dtype)
        return expand(read[None, None].to(latent.dtype), rope)

    module.expand_kv = expand_kv


def inline_rope(module, plant):
    """Computes the angles as turns, and keeps only their fractions."""
    attend, bug, width = module.forward, plant.get("bug"), module.qk_rope_head_dim
    span = module.qk_head_dim if bug == "rates-of-whole-head" else width
    rates = module.config.rope_parameters["rope_theta"] ** -(torch.arange(0, width, 2).double() / span)
    if bug == "half-rotated":
        rates[width // 4 :] = 0

    def forward(*args, position_embeddings, **kwargs):
        at = kwargs["position_ids"]
        if bug == "positions-restart" and at.numel() > 1:
            at = at - at.min()
        angles = (at[..., None] * rates / (2 * torch.pi)) % 1
        angles, dtype = (angles * 2 * torch.pi).float().repeat(1, 1, 2), position_embeddings[0].dtype
        return attend(*args, position_embeddings=(angles.cos().to(dtype), angles.sin().to(dtype)), **kwargs)

    module.forward = forward


def radix_indexer(indexer, plant):
    """Sums the heads last first, and selects by a stable sort. `fp8` rounds queries and keys."""
    bug, by = plant.get("bug"), plant.get("by")

    def forward(rows, query_latent, table, visible, _positions, past_key_values):
        cos, sin = table
        query = indexer.wq_b(query_latent).unflatten(-1, (indexer.n_heads, -1))
        query = turn(query, cos[:, :, None], sin[:, :, None], False).float()
        keys = indexer.k_norm(indexer.wk(rows))
        keys = keys if bug == "keys-cached-before-rope" else turn(keys, cos, sin, False)
        keys = past_key_values.update_indexer(keys, indexer.layer_idx).float()
        length, decode = keys.shape[1], rows.shape[1] == 1
        heads = indexer.weights_proj(rows.to(indexer.weights_proj.weight.dtype)).float() * indexer.n_heads**-0.5
        if plant.get("fp8"):
            (codes, scales), keys = quantize(query), rounded(keys)
            query, heads = codes.float(), heads * scales[..., 0]
        scores = query @ keys.mT[:, None] * indexer.softmax_scale
        scores = heads[..., None] * scores.relu()
        scores = (scores.relu() if bug == "relu-after-weights" else scores).flip(-2).sum(-2)
        if bug == "page-offset-overflows":
            scores[..., by:] = 0
        if bug == "first-k-captured" and decode:
            scores = -torch.arange(length).float().expand_as(scores)
        if bug == "sign-bit-ignored":
            scores = scores.abs()
        scores = scores.masked_fill(~visible, -torch.inf)
        return scores.argsort(dim=-1, descending=True, stable=True)[..., : indexer.index_topk].int()

    indexer.forward = forward


def slotted_experts(module, plant):
    """Each row's terms go to slots of a workspace, which a last kernel sums. `tile` rounds what `down` reads."""
    if not hasattr(module, "experts"):
        return
    experts, bug, by = module.experts, plant.get("bug"), plant.get("by")

    def run(expert, rows):
        gate, up = (rows @ experts.gate_up_proj[expert].float().t()).chunk(2, -1)
        if bug == "gate-and-up-swapped" and expert in by:
            gate, up = up, gate
        hidden = torch.nn.functional.silu(gate) * (up + 1 if bug == "up-plus-one" else up)
        if bug == "static-scale-saturates":
            hidden = cast(hidden * 448 / by) * by / 448
        elif "tile" in plant:
            codes, scales = tiles_of(hidden, plant["tile"])
            if bug == "scales-lag-a-tile":
                scales = torch.cat([scales[:, :1], scales[:, :-1]], 1)
            hidden = (codes * scales).flatten(-2)
        down = experts.down_proj[expert].float()
        if bug == "scale-of-next-expert":
            down = down * experts.down_proj[(expert + 1) % len(experts.down_proj)].abs().max() / down.abs().max()
        return hidden @ down.t()

    def forward(rows, ids, weights):
        slots = torch.zeros(*ids.shape, rows.shape[-1])
        for expert in ids.unique().tolist():
            at, slot = torch.where(ids == expert)
            out = run(expert, rows[at].float())
            if bug == "tile-count-floored" and len(out) > by:
                out[len(out) // by * by :] = 0
            slots[at, slot] = out.to(rows.dtype).float()
        if bug == "weights-of-row-pair" and len(rows) > 1:
            weights = weights[torch.arange(len(rows)) // 2 * 2]
        if bug == "lightest-slot-lost" and len(rows) == 1:
            weights = weights.scatter(1, weights.argmin(1, keepdim=True), 0)
        terms = slots * weights[..., None].float()
        return (rounded(terms, PAGE) if plant.get("fp8Combine") else terms).sum(1).to(rows.dtype)

    experts.forward = forward


def folded_router(module, plant):
    """Normalizes by a softmax over the logarithms of the scores, and returns the experts by falling id."""
    if not hasattr(module, "experts"):
        return
    gate, bug = module.gate, plant.get("bug")

    def forward(rows):
        logits = rows.reshape(-1, gate.hidden_dim).float().flip(-1) @ gate.weight.float().flip(-1).t()
        choice = logits.sigmoid() + gate.e_score_correction_bias
        if bug == "last-expert-unscanned":
            choice = choice[:, :-1]
        ids = choice.topk(gate.top_k).indices.sort(-1, descending=True).values
        chosen = torch.nn.functional.logsigmoid(logits.gather(1, ids))
        weights = chosen.exp() if bug == "not-renormalized" else chosen.softmax(-1)
        return logits, weights * gate.routed_scaling_factor, ids

    gate.forward = forward


def sharded_shared(module, plant):
    """Two ranks each hold half of the shared expert's width, and their outputs are summed."""
    if not hasattr(module, "shared_experts"):
        return
    shared, bug = module.shared_experts, plant.get("bug")

    def forward(rows):
        gate, up = shared.gate_proj(rows), shared.up_proj(rows)
        hidden = (torch.nn.functional.silu(gate.float()) * up).to(rows.dtype)
        first = torch.arange(hidden.shape[-1]) < hidden.shape[-1] // 2
        out = shared.down_proj(hidden * first)
        if not (bug == "not-reduced-in-decode" and rows.shape[-2] == 1):
            out = out + shared.down_proj(hidden * ~first)
        return out / module.gate.routed_scaling_factor if bug == "divided-by-routed-scale" else out

    shared.forward = forward


def staged_product(linear, plant):
    """Two halves of the sum are added in an output buffer, which is kept from call to call."""
    multiply, bug, by, kept = linear.forward, plant.get("bug"), plant.get("by"), {}

    def forward(rows):
        if bug == "scale-of-row-pair":
            codes, scales = quantize(rows)
            rows = (codes.float() * scales[..., torch.arange(rows.shape[-2]) // 2 * 2, :]).to(rows.dtype)
        first = torch.arange(rows.shape[-1]) < rows.shape[-1] // 2
        out = multiply(rows * first) + multiply(rows * ~first)
        if bug == "last-columns-stale" and rows.shape[-2] == 1 and kept:
            out[..., -by:] = kept["row"][..., -by:]
        if bug == "row-tail-unwritten" and rows.shape[-2] > by:
            out[..., rows.shape[-2] // by * by :, -PAGE:] = 0
        kept["row"] = out[..., -1:, :].clone()
        return out

    linear.forward = forward


def warp_norm(module, plant):
    """Each warp sums the squares of a quarter of the row, and the four sums are then added."""

    def forward(rows):
        parts = rows.float().unflatten(-1, (4, -1))
        squares = parts.square().mean(-1, keepdim=True)
        if plant.get("bug") != "warps-not-reduced":
            squares = squares.mean(-2, keepdim=True)
        return ((parts / (squares + module.variance_epsilon).sqrt()).flatten(-2) * module.weight).to(rows.dtype)

    module.forward = forward


UNSEEN_3 = {
    "ring-attention": ring_attention,
    "paged-latent": paged_latent,
    "inline-rope": inline_rope,
    "radix-indexer": radix_indexer,
    "slotted-experts": slotted_experts,
    "folded-router": folded_router,
    "sharded-shared": sharded_shared,
    "staged-product": staged_product,
    "warp-norm": warp_norm,
}
