"""The example of the paper's own use."""

import runpy
from pathlib import Path

import pytest

from worthasking import tokens


@pytest.fixture
def example(monkeypatch):
    monkeypatch.setattr(tokens, "_encoder", lambda: None)
    return runpy.run_path(Path(__file__).parents[2] / "examples" / "clarify_then_generate.py")


@pytest.mark.parametrize("layout", ["bullets", "paragraph"])
@pytest.mark.parametrize("length", ["short", "medium"])
def test_only_what_pays_is_asked_and_the_text_passes(example, layout, length):
    # Spelling holds 0.4 × H(0.02) = 0.057 bits, under λc for any question of 6 tokens or more. Tone has weight 0.
    wanted, asked = {"format": layout, "length": length, "spelling": "American"}, []
    task = example["style_task"]()
    text, _ = example["clarify_then_generate"](task, lambda step: asked.append(*step.variables) or wanted[asked[-1]])
    assert task.weights == pytest.approx({"format": 1, "length": 0.3 / 0.5, "spelling": 0.2 / 0.5, "tone": 0})
    assert asked == ["format", "length"]
    assert example["verify"](text, wanted) == 1


def test_silence_generates_nothing(example):
    assert example["clarify_then_generate"](example["style_task"](), lambda step: None)[0] is None


@pytest.mark.parametrize("encoder", [None, str.split])
def test_receipts_say_when_costs_are_estimates(example, monkeypatch, encoder):
    monkeypatch.setattr(tokens, "_encoder", lambda: encoder)
    _, inquiry = example["clarify_then_generate"](example["style_task"](), example["scripted_user"])
    assert {"estimated" in str(receipt) for receipt in inquiry.receipts} == {encoder is None}
