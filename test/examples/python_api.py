"""Run by pytest.test.ts, in a new environment that has the wheel."""

import os
from importlib.resources import files

import pytest
import torch

import goldens

GOLDEN = os.environ["GOLDEN"]


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    return goldens.export(tmp_path_factory.mktemp("export") / "-a b.pt", layer=12, site="moe", run=GOLDEN)


def test_it_is_typed():
    assert files("goldens").joinpath("py.typed").is_file()


def test_sequences_and_batches_each_hold_every_row_once(block):
    rows = block.rows("input").tolist()
    assert [row for own in block.sequences() for row in rows[own]] == rows
    assert sorted(torch.cat(block.batches()).tolist()) == rows


def test_a_view_that_needs_gradients_is_judged(block):
    output = block["output"].float().T.contiguous().requires_grad_().T
    assert goldens.assert_output(block, output)["verdict"] == "pass"
    with pytest.raises(goldens.Mismatch, match=r"a gain of 1\.10") as caught:
        goldens.assert_output(block, output * 1.1)
    assert (caught.value.verdict, caught.value.result["origin"]["layer"]) == ("fail", 12)


def test_an_answer_to_part_of_an_export_does_not_pass(tmp_path):
    path = tmp_path / "two.safetensors"
    with pytest.raises(goldens.GoldensError, match="holds 2 blocks"):
        goldens.export(path, layer=3, site="moe", run=GOLDEN, flags=["--layer", "3-4"])
    blocks = goldens.load_all(path)
    goldens.assert_outputs({own: own["output"] for own in blocks})
    with pytest.raises(goldens.Mismatch) as caught:
        goldens.assert_output(blocks[0], blocks[0]["output"])
    assert caught.value.verdict == "inconclusive"


def test_slots_are_what_sparse_attention_read(tmp_path):
    block = goldens.export(tmp_path / "sparse.pt", layer=0, site="attn", run=os.environ["SPARSE_GOLDEN"])
    paged = block.paged("mha_query")
    keys = paged.pages.flatten(0, 1)[paged.slots].float()
    scores = (paged.query.float() @ keys.mT * paged.softmax_scale).masked_fill(paged.slots[:, None] < 0, -torch.inf)
    output = torch.einsum(
        "rhl,hvl->rhv", scores.softmax(-1) @ keys[..., : paged.latent], block["value_weights"][0].float()
    )
    goldens.assert_output(block, {"mha_output": output})


@pytest.mark.parametrize(
    ("act", "message"),
    [
        (lambda block: goldens.assert_output(block, block["output"][1:]), "Save floats of shape"),
        (lambda block: goldens.assert_outputs({}), "from one export"),
        (lambda block: goldens.assert_run(GOLDEN, "--exact"), "--exact"),
        (lambda block: block["query"], "it has input, "),
        (lambda block: block.paged(), "holds no cache"),
        (lambda block: goldens.load(f"{GOLDEN}/tokens.safetensors"), "is no export"),
        (lambda block: goldens.load(f"{GOLDEN}/none.pt"), "cannot read"),
        (lambda block: goldens.load(GOLDEN), "Export to a .safetensors"),
    ],
)
def test_misuse_is_no_verdict(block, act, message):
    with pytest.raises(goldens.GoldensError, match=message):
        act(block)


@pytest.mark.parametrize(
    ("command", "message"), [("no-such-command", "GOLDENS_COMMAND"), ("true", "nothing"), ("echo", "no verdict")]
)
def test_another_command_cannot_pass_a_kernel(block, monkeypatch, command, message):
    monkeypatch.setenv("GOLDENS_COMMAND", command)
    with pytest.raises(goldens.GoldensError, match=message):
        goldens.assert_output(block, block["output"])
