"""Times a generation with and without the recording taps: recording.py MODEL ENGINE_JSON PROMPT_LENGTH"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from vllm import SamplingParams

sys.path.insert(0, str(Path(__file__).parents[2] / "capture"))
from probe.vllm_engine import Engine

STEPS, ROUNDS = 32, 7

model, arguments, length = sys.argv[1], json.loads(sys.argv[2]), int(sys.argv[3])
engine = Engine(lambda _message: None)
engine.load(model, {**arguments, "enforce_eager": True, "max_logprobs": 50, "enable_prefix_caching": False}, {}, True)
prompt = np.random.default_rng(0).integers(32, 127, length).tolist()
keep = np.zeros(length + STEPS, "<i4")
keep[[length // 3, length // 2, length + 5]] = 1
job = {"id": "0", "prompt": prompt, "steps": STEPS, "warm": 0, "plans": {"every block": {"keep": keep.tobytes()}}}
sampling = SamplingParams(temperature=0, max_tokens=STEPS, ignore_eos=True, logprobs=50, detokenize=False)
ways = {
    "plain": lambda: engine.llm.generate({"prompt_token_ids": prompt}, sampling, use_tqdm=False),
    "recorded": lambda: engine.run([job], kind="record", top_k=50, jitter=0, record=[]),
}
best = dict.fromkeys(ways, float("inf"))
for _ in range(ROUNDS):
    for name, generate in ways.items():
        start = time.process_time()
        generate()
        best[name] = min(best[name], time.process_time() - start)
print("\nseconds", json.dumps(best))
