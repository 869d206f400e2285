"""The reader and the sampler."""

import asyncio
import json
from typing import Literal

import pytest
from model_stub import Text, error

import worthasking as wa
from worthasking.models import Model, ModelReader, ModelSampler

CABIN = wa.Variable("cabin", ["economy", "business", "first"])
GUESTS = wa.Variable("guests", [1, 2, 3])
BAGS = wa.Variable("bags", [], open_bits=4, schema={"type": "integer", "maximum": 9})
DAY = wa.Variable("day", [], open_bits=9, schema={"type": "string", "format": "date"})
ORDER = wa.Variable("order", ["Z-999"], open_bits=20, schema={"type": "string"})
REPLY = "la más barata, pedido A-17"
UNCLEAR = wa.Reading("unclear")


def said(kind, *values, quote="más barata"):
    return json.dumps({"v1": {"quote": quote, "kind": kind, "values": values}})


@pytest.fixture
def model(stub):
    return Model("anthropic:m", base_url=stub.url, attempts=1)


@pytest.mark.parametrize(
    ("variable", "response", "reading"),
    [
        (CABIN, said("value", "Economy"), wa.Reading("value", "economy")),
        (
            CABIN,
            f"```json\n{said('excludes', 'first', 'business')}\n```",
            wa.Reading("excludes", ["first", "business"]),
        ),
        (CABIN, said("any"), wa.Reading("any")),
        (GUESTS, said("value", "2"), wa.Reading("value", 2)),
        (BAGS, said("value", 3), wa.Reading("value", 3)),
        (DAY, said("value", "2027-03-08"), wa.Reading("value", "2027-03-08")),
        (ORDER, said("value", "A-17"), wa.Reading("value", "A-17")),
        (ORDER, said("value", "A-18"), UNCLEAR),
        (BAGS, said("value", "12"), UNCLEAR),
        (CABIN, said("value", "premium economy"), UNCLEAR),
        (CABIN, said("value", "economy", "first"), UNCLEAR),
        (CABIN, said("value", "economy", quote="economy please"), UNCLEAR),
        (CABIN, said("cancel", quote=""), UNCLEAR),
        (CABIN, '{"v1": [1]}', UNCLEAR),
        (CABIN, Text(said("value", "economy"), "cut_off"), UNCLEAR),
        (CABIN, error(500), UNCLEAR),
    ],
)
def test_a_reading_stands_only_if_it_is_quoted_and_possible(stub, model, variable, response, reading):
    stub.script = [response]
    assert ModelReader(model)("Which?", REPLY, [variable]) == {variable.name: reading}
    assert "Z-999" not in stub.calls[0].prompt


def test_the_drivers_call_the_model_only_for_words_that_the_rules_cannot_read(stub, model):
    stub.answer = lambda call: said("value", "economy")
    task = wa.Task(wa.Belief({"cabin": list(CABIN.values)}), [wa.Action("cabin", kind="clarify", variables=("cabin",))])
    reader = ModelReader(model)
    assert (wa.run(task, lambda step: "first", reader=reader).values, stub.calls) == ({"cabin": "first"}, [])
    assert wa.run(task, lambda step: REPLY, reader=reader).values == {"cabin": "economy"}
    assert asyncio.run(wa.arun(task, lambda step: REPLY, reader=reader.aread)).values == {"cabin": "economy"}


def book(cabin: Literal["economy", "business", "first"]):
    """Book a flight."""


def test_the_gate_offers_first_what_the_samples_agree_on(stub, model):
    stub.answer = lambda call: '{"cabin": "first"}'
    gate = wa.Gate(book, sample=ModelSampler(model, book))
    step = asyncio.run(gate.ainquire({}, [{"role": "user", "content": "Fly me to Oslo in style"}])).next()
    assert (step.options["cabin"][0], len(stub.calls)) == ("first", 5)


def test_samples_are_drawn_at_temperature_1_and_failures_give_none(stub):
    stub.script = ['{"cabin": "first"}', 'Sure: {"cabin": "economy"}', "no idea", error(400)]
    sampler = ModelSampler(Model("openai:m", base_url=stub.url), book, count=4)
    samples = asyncio.run(sampler([{"role": "user", "content": "Fly me to Oslo"}]))
    assert sorted(sample["cabin"] for sample in samples) == ["economy", "first"]
    assert all(call.body["temperature"] == 1 and "Oslo" in call.prompt for call in stub.calls)
