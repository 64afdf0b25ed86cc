"""A DeepSeek-V3 MoE block written from its checkpoint, as an outside kernel would be. It knows nothing of goldens."""

import argparse
import json
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch.nn.functional import linear, silu

Weights = dict[str, torch.Tensor]


def read_weights(model: Path, prefix: str) -> Weights:
    weights: Weights = {}
    for path in model.glob("*.safetensors"):
        with safe_open(path, "pt") as file:
            names = [name for name in list(file.keys()) if name.startswith(prefix)]
            weights |= {name.removeprefix(prefix): file.get_tensor(name) for name in names}
    return weights


def expert(rows: torch.Tensor, weights: Weights, name: str) -> torch.Tensor:
    gate, up, down = (weights[f"{name}.{part}_proj.weight"].to(rows.dtype) for part in ("gate", "up", "down"))
    return linear(silu(linear(rows, gate)) * linear(rows, up), down).float()


class MoE:
    def __init__(self, model: Path, layer: int, break_expert: int | None = None) -> None:
        self.config = json.loads((model / "config.json").read_text())
        if self.config["n_group"] != 1:
            raise ValueError("this example does not route by expert groups")
        self.weights, self.break_expert = read_weights(model, f"model.layers.{layer}.mlp."), break_expert

    def __call__(self, rows: torch.Tensor) -> dict[str, torch.Tensor]:
        config, weights = self.config, self.weights
        scores = linear(rows.float(), weights["gate.weight"].float()).sigmoid()
        ids = (scores + weights["gate.e_score_correction_bias"]).topk(config["num_experts_per_tok"]).indices
        shares = scores.gather(1, ids)
        shares *= config["routed_scaling_factor"] / (shares.sum(1, keepdim=True) if config["norm_topk_prob"] else 1)

        output = expert(rows, weights, "shared_experts")
        for index in range(config["n_routed_experts"]):
            routed, slot = torch.where(ids == index)
            gain = 1.25 if index == self.break_expert else 1.0
            output[routed] += gain * shares[routed, slot, None] * expert(rows[routed], weights, f"experts.{index}")
        return {"output": output.to(rows.dtype), "topk_ids": ids}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("layer", type=int)
    parser.add_argument("export")
    parser.add_argument("out")
    parser.add_argument("--break-expert", type=int, help="scale this expert by 1.25, to see a failure")
    options = parser.parse_args()
    kernel = MoE(options.model, options.layer, options.break_expert)
    save_file(kernel(load_file(options.export)["input"]), options.out)


if __name__ == "__main__":
    main()
