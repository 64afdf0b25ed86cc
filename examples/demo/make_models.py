"""Saves a pretrained model twice: as it is, and with layer 12's attention output 3% too large."""

import copy
import sys
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer


def load(name: str) -> tuple[Any, Any]:
    return AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16), AutoTokenizer.from_pretrained(name)


def deepened_gpt2() -> tuple[Any, Any]:
    """GPT-2 has no layer 12. With layers 4 to 7 repeated it has 16, and still writes English."""
    model, tokenizer = load("openai-community/gpt2")
    layers = list(model.transformer.h)
    model.transformer.h = torch.nn.ModuleList([*layers[:8], *copy.deepcopy(layers[4:8]), *layers[8:]])
    model.config.n_layer = 16
    return model, tokenizer


try:
    model, tokenizer = load("HuggingFaceTB/SmolLM2-135M-Instruct")
    projection = model.model.layers[12].self_attn.o_proj
except OSError:
    print("SmolLM2 cannot be downloaded, so the demo uses GPT-2.", file=sys.stderr)
    model, tokenizer = deepened_gpt2()
    projection = model.transformer.h[12].attn.c_proj

for name, gain in (("sound", 1.0), ("faulty", 1.03)):
    for weight in projection.parameters():
        weight.data *= gain
    draft = Path(sys.argv[1], f"{name}.draft")
    model.save_pretrained(draft)
    tokenizer.save_pretrained(draft)
    draft.rename(draft.with_suffix(""))
