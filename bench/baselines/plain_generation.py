"""Times vLLM's own generation of cases, group by group: plain_generation.py MODEL ENGINE_JSON < GROUPS_JSON"""

import json
import sys
import time

from vllm import LLM, SamplingParams

groups = json.load(sys.stdin)
llm = LLM(sys.argv[1], **json.loads(sys.argv[2]), enforce_eager=True, max_logprobs=50)
start = time.perf_counter()
for group in groups:
    prompts = [{"prompt_token_ids": case["promptIds"], "cache_salt": case["name"]} for case in group]
    settings = dict(temperature=0, ignore_eos=True, logprobs=50, detokenize=False)
    llm.generate(prompts, [SamplingParams(max_tokens=case["steps"], **settings) for case in group], use_tqdm=False)
print("\nseconds", time.perf_counter() - start)
