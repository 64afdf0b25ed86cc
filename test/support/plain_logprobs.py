"""What vLLM itself reports for one prompt, with no probe: plain_logprobs.py MODEL ENGINE_JSON IDS_JSON STEPS OUT"""

import json
import sys
from pathlib import Path

from vllm import LLM, SamplingParams

model, engine, ids, steps, out = sys.argv[1:]
llm = LLM(model, enforce_eager=True, max_logprobs=50, **json.loads(engine))
sampling = SamplingParams(temperature=0, max_tokens=int(steps), ignore_eos=True, logprobs=50)
[output] = llm.generate({"prompt_token_ids": json.loads(ids)}, sampling)[0].outputs
tops = [{token: entry.logprob for token, entry in step.items()} for step in output.logprobs]
Path(out).write_text(json.dumps({"tokens": list(output.token_ids), "tops": tops}))
