"""The script that teams write: load two JSON Lines files of completions, join each step by token, and average KL."""

import json
import math
import sys


def main(golden_path: str, candidate_path: str) -> None:
    total, largest, steps = 0.0, 0.0, 0
    with open(golden_path, encoding="utf-8") as golden, open(candidate_path, encoding="utf-8") as candidate:
        for lines in zip(golden, candidate, strict=True):
            first, second = (json.loads(line)["choices"][0]["logprobs"]["top_logprobs"] for line in lines)
            for ours, theirs in zip(first, second, strict=True):
                steps += 1
                for token, logprob in ours.items():
                    if token in theirs:
                        difference = logprob - theirs[token]
                        total += math.exp(logprob) * difference
                        largest = max(largest, abs(difference))
    print(steps, total / steps, largest)


if __name__ == "__main__":
    main(*sys.argv[1:])
