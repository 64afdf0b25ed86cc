"""A vLLM plugin that plants the faults listed in PLANT, a JSON array. The harness knows nothing of it."""

import json
import os
import signal
import time

import expert_parallel
import torch
from batch_faults import BATCH_FAULTS, keep_async_scheduling
from bypass import BYPASSES
from cuda_faults import CUDA_FAULTS
from each_weight import spoil_next_weight
from inside_faults import INSIDE_FAULTS
from recurrent import RECURRENT_FAULTS
from unseen import UNSEEN
from unseen2 import UNSEEN_2
from unseen3 import UNSEEN_3

#: The positions of the rows in the step that is running.
now = {}


def register():
    from vllm.model_executor.model_loader.base_loader import BaseModelLoader

    load = BaseModelLoader.load_model
    if not hasattr(load, "planted"):

        def load_and_plant(self, vllm_config, *args, **kwargs):
            if vllm_config.parallel_config.enable_expert_parallel and vllm_config.device_config.device_type == "cpu":
                expert_parallel.supply()
            return plant(load(self, vllm_config, *args, **kwargs), vllm_config.model_config.enforce_eager)

        if os.environ.get("KEEP_ASYNC_SCHEDULING"):
            keep_async_scheduling()
        load_and_plant.planted = True
        BaseModelLoader.load_model = load_and_plant


def plant(model, eager=True):
    layers = next(module for name, module in model.named_modules() if name.endswith((".layers", ".h")))
    is_drafter = isinstance(layers, torch.nn.ModuleDict)
    if eager and not is_drafter:
        model.register_forward_pre_hook(note_positions, with_kwargs=True)
    for fault in json.loads(os.environ.get("PLANT", "[]")):
        if (fault.get("compiledOnly") and eager) or is_drafter != (fault.get("layer") == "mtp"):
            continue
        if is_drafter:
            plant_in_layers([layer.mtp_block for layer in layers.values()], fault | {"layer": 0})
        elif fault["kind"] == "cuda-conventions":
            from conventions import adopt

            adopt(layers, fault["rows"])
        elif fault["kind"] == "cuda-sparse":
            from sparse import make_sparse

            make_sparse(layers, fault, now)
        elif fault["kind"] == "next-weight":
            spoil_next_weight(model, layers[fault["layer"]], fault)
        elif fault["kind"] == "fp8-kernels":
            from fp8_kernels import adopt

            adopt(model, layers, fault)
        else:
            plant_in_layers(layers, fault)
    return model


def plant_in_layers(layers, fault):
    """`layer` is a number, a list of them, or "all"."""
    wanted = range(len(layers)) if fault["layer"] == "all" else torch.tensor(fault["layer"]).reshape(-1).tolist()
    for layer in (layers[at] for at in wanted):
        if next(layer.children(), None) is not None and on_this_rank(fault):
            FAULTS.get(fault["kind"], edit_rows)(layer.get_submodule(fault["module"]), fault)


def on_this_rank(fault):
    return "rank" not in fault or fault["rank"] == torch.distributed.get_rank()


def note_positions(_model, args, kwargs):
    if "positions" in kwargs:
        now["positions"] = kwargs["positions"]
    else:
        now["positions"] = (
            torch.arange(args[0].shape[1], device=args[0].device) + kwargs["past_key_values"].get_seq_length()
        )


EDITS = {
    "gain": lambda rows, by: rows.float() * by,
    "nan": lambda rows, _: rows * torch.nan,
    "roll": lambda rows, by: rows.roll(by, -1),
    "zero-columns": lambda rows, by: rows.index_fill(-1, torch.arange(*by), 0),
    "noise": lambda rows, by: rows + by * rows.float().std(-1, keepdim=True) * torch.randn_like(rows),
    "fp8": lambda rows, _: rows.to(torch.float8_e5m2),
    # Each tile of 32 keeps only the exponent of its scale.
    "tile-exponents": lambda rows, _: (
        (tiles := rows.float().unflatten(-1, (-1, 32))) / 2 ** (tiles.abs().amax(-1, keepdim=True).log2() % 1)
    ).flatten(-2),
}


def rows_where(fault, device):
    """`where` is a Python expression over `at`, the rows' positions, and `rows`, how many the step has."""
    at = now["positions"]
    return torch.as_tensor(eval(fault.get("where", "True"), {"at": at, "rows": len(at)}), device=device).reshape(-1, 1)


def edit_rows(module, fault):
    def hook(_module, _args, result):
        out = result[0] if isinstance(result, tuple) else result
        edited = torch.where(
            rows_where(fault, out.device), EDITS[fault["kind"]](out, fault.get("by")).to(out.dtype), out
        )
        return (edited, *result[1:]) if isinstance(result, tuple) else edited

    module.register_forward_hook(hook)


def scale_weight(module, fault):
    module.weight.data *= fault["by"]


def compiled_gain(module, fault):
    module.register_forward_hook(lambda _m, _a, out: out * fault["by"] if torch.compiler.is_compiling() else out)


def blur(module, fault):
    """Rows pass through a fixed random matrix that is `by` away from the identity. That error has no structure."""

    def hook(module, _args, result):
        out = result[0] if isinstance(result, tuple) else result
        if not hasattr(module, "blur"):
            width = out.shape[-1]
            module.blur = (
                torch.randn(width, width, generator=torch.Generator().manual_seed(1)) * fault["by"] / width**0.5
            )
        edited = (out.float() + out.float() @ module.blur.to(out.device)).to(out.dtype)
        if "where" in fault:
            edited = torch.where(rows_where(fault, out.device), edited, out)
        return (edited, *result[1:]) if isinstance(result, tuple) else edited

    module.register_forward_hook(hook)


def stop(module, fault):
    def hook(*_):
        if now["positions"].max() == fault["position"] and now["positions"].min() == 0:
            print("planted: stopping", flush=True)
            time.sleep(600) if fault["kind"] == "hang" else os.kill(os.getpid(), signal.SIGKILL)

    module.register_forward_hook(hook)


def extra_rows(module, _fault):
    """The block returns three rows too many, and its layer cuts them off again."""
    module.register_forward_hook(lambda _m, _a, out: torch.cat([out, out.new_zeros(3, out.shape[1])]))
    call = type(module).__call__
    module.__class__ = type("Trimmed", (type(module),), {"__call__": lambda self, rows: call(self, rows)[:-3]})


def copy_page(module, _fault):
    """vLLM: the page that a prompt's first row lies in is overwritten with the next, as under a wrong block table."""
    inner = next(part for part in module.modules() if hasattr(part, "impl") and hasattr(part, "kv_cache"))

    def hook(*_):
        from vllm.forward_context import get_forward_context

        metadata = get_forward_context().attn_metadata
        if metadata and now["positions"].min() == 0 and len(now["positions"]) > 40:
            slots = metadata[inner.layer_name].slot_mapping
            pages = inner.kv_cache.flatten(0, 1)
            pages[slots[:16]] = pages[slots[16:32]]

    module.register_forward_hook(hook)


def swap_pages(module, _fault):
    """Transformers: two 16-row pages of the cache change places once both are full."""

    def hook(_module, _args, kwargs, _result):
        at, cache = now["positions"], kwargs["past_key_values"].layers[module.layer_idx]
        if at.min() <= 63 <= at.max():
            for held in (cache.keys, cache.values):
                held[..., 16:32, :], held[..., 48:64, :] = held[..., 48:64, :].clone(), held[..., 16:32, :].clone()

    module.register_forward_hook(hook, with_kwargs=True)


def stale_picks(indexer, _fault):
    def hook(_module, _args, picks):
        picks[0, now["positions"] >= picks.shape[-1]] = torch.arange(picks.shape[-1]).to(picks)

    indexer.register_forward_hook(hook)


FAULTS = {
    "weight": scale_weight,
    "compiled-gain": compiled_gain,
    "blur": blur,
    "crash": stop,
    "hang": stop,
    "extra-rows": extra_rows,
    "copy-page": copy_page,
    "swap-pages": swap_pages,
    "stale-picks": stale_picks,
    **BATCH_FAULTS,
    **BYPASSES,
    **CUDA_FAULTS,
    **INSIDE_FAULTS,
    **RECURRENT_FAULTS,
    **UNSEEN,
    **UNSEEN_2,
    **UNSEEN_3,
}
