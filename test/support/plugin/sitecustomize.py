"""Transformers has no plugins, so its faults are planted as the interpreter starts."""

import os

if os.environ.get("PLANT_IN") == "transformers":
    import planted
    from transformers import AutoModelForCausalLM

    load = AutoModelForCausalLM.from_pretrained
    AutoModelForCausalLM.from_pretrained = lambda *args, **kwargs: planted.plant(load(*args, **kwargs))
