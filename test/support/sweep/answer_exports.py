"""Runs single blocks of transformers models on exports, batch by batch, as a kernel's author would.

The first argument is a JSON file that lists models, each with its plants and the exports that it answers.
"""

import json
import os
import sys
from itertools import groupby, pairwise
from pathlib import Path

import planted
import torch
from paged_block import PagedBlock
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, DynamicCache
from transformers.utils import logging

logging.disable_progress_bar()
torch.set_grad_enabled(False)


def feed_forward(_model, layer, export, batches):
    routed, outputs = [], []
    gate = getattr(layer.mlp, "gate", None)
    hook = gate and gate.register_forward_hook(lambda _m, _a, out: routed.append(out[2]))
    for rows in batches:
        planted.now["positions"] = export["positions"][rows]
        outputs.append(layer.mlp(export["input"][rows][None])[0])
    if hook:
        hook.remove()
    return {"output": outputs, "topk_ids": routed}


def attention(model, layer, export, batches):
    """Transformers attends to one sequence at a time."""
    sequence = torch.bucketize(torch.arange(len(export["input"])), export["cu_seqlens"], right=True).tolist()
    caches, outputs, picks = {own: DynamicCache(config=model.config) for own in set(sequence)}, [], []
    for own, run in (run for batch in batches for run in groupby(batch.tolist(), sequence.__getitem__)):
        rows = list(run)
        hidden, at = export["input"][rows][None], export["positions"][rows]
        planted.now["positions"] = at
        mask = (torch.arange(at[-1] + 1) <= at[:, None])[None, None]
        if model.config._attn_implementation == "eager":
            mask = torch.where(mask, 0, torch.finfo(hidden.dtype).min).to(hidden.dtype)
        result = layer.self_attn(
            hidden_states=hidden,
            position_embeddings=model.rotary_emb(hidden, at[None]),
            attention_mask=mask,
            past_key_values=caches[own],
            position_ids=at[None],
        )
        outputs.append(result[0][0])
        if len(result) > 2:
            picks.append(
                torch.nn.functional.pad(result[2][0], (0, model.config.index_topk - result[2].shape[2]), value=-1)
            )
    return {"output": outputs, "topk_indices": picks}


def answer(model, layers, job):
    tensors, saved = load_file(job["export"]), {}
    for layer in job["layers"]:
        prefix = f"layer{layer}.{job['site']}." if len(job["layers"]) > 1 else ""
        export = {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}
        export["input"], order = export["input"].to(model.dtype), export["batch_order"]
        batches = [order[start:stop] for start, stop in pairwise(export["cu_batches"].tolist())]
        results = (attention if job["site"] == "attn" else feed_forward)(model, layers[layer], export, batches)
        saved |= {prefix + name: torch.cat(parts)[order.argsort()] for name, parts in results.items() if parts}
    save_file(saved, job["out"])


for port in json.loads(Path(sys.argv[1]).read_text()):
    whole = AutoModelForCausalLM.from_pretrained(port["model"], **port["engine"]).eval()
    model = whole.base_model
    layers = getattr(model, "layers", None) or model.h
    os.environ["PLANT"] = json.dumps(PagedBlock.adapt(layers, port["plant"]))
    planted.plant(whole)
    for job in port["jobs"]:
        try:
            answer(model, layers, job)
        except Exception as error:
            Path(job["out"] + ".error").write_text(repr(error))
