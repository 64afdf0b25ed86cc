"""What must happen as the interpreter starts: transformers has no plugins, and vLLM picks kernels on import."""

import os

if os.environ.get("PLANT_IN") == "transformers":
    import planted
    from transformers import AutoModelForCausalLM

    load = AutoModelForCausalLM.from_pretrained
    AutoModelForCausalLM.from_pretrained = lambda *args, **kwargs: planted.plant(load(*args, **kwargs))

if os.environ.get("ATEN_CPU_CAPABILITY") == "avx2":
    import torch

    # vLLM picks its kernels by these, whatever torch itself is told to use.
    torch.cpu._is_avx512_supported = torch.cpu._is_avx512_bf16_supported = lambda: False
