import enum
import functools
from datetime import date
from typing import Annotated

import pydantic
import pytest
from gate_helpers import schema, user

import worthasking as wa

CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}


@pytest.mark.parametrize(
    "tool",
    [
        CITY,
        {"type": "function", "function": {"name": "weather", "parameters": CITY}},
        {"type": "function", "name": "weather", "parameters": CITY, "strict": True},
        {"name": "weather", "input_schema": CITY},
        {"name": "weather", "inputSchema": CITY},
        {"name": "weather", "parameters": CITY | {"type": "dict"}},
        {"$ref": "#/definitions/call", "definitions": {"call": CITY}},
        {"properties": {"city": {"type": "string", "required": True}}},
        {"allOf": [CITY, {"properties": {}}]},
        pydantic.create_model("Weather", city=str),
        lambda city: city,
    ],
)
def test_every_form_of_a_tool_means_the_same(tool):
    gate = wa.Gate(tool)
    assert gate.inquire('{"city": "Oslo"}', [user("in Oslo")]).next().values == {"city": "Oslo"}
    assert gate.inquire("{}", [user("Somewhere warm")]).next().variables == ("city",)


class Speed(enum.Enum):
    SLOW = "slow"
    FAST = "fast"


class Address(pydantic.BaseModel):
    street: str
    city: str
    floor: int = 0


def ship(to: Address, speed: Speed, on: date | None = None, copy_to: Address | None = None, schema: str = "v1"):
    return to, speed, on, copy_to, schema


def test_nested_objects_are_asked_by_field_and_rebuilt_with_their_types():
    gate = wa.Gate(ship, if_wrong={"to": 800})
    inquiry = gate.inquire({"to": {"street": "4 Elm Row", "city": "Oslo"}, "speed": "FAST"}, "4 Elm Row, fast")
    step = inquiry.next()
    assert step.variables[0] == "to.city"
    assert not any(name.startswith("copy_to") for name in step.variables)
    inquiry.observe(step.id, {"to": {"city": "Bergen"}, "on": date(2027, 3, 5)})
    expected = {"to": {"street": "4 Elm Row", "city": "Bergen"}, "speed": "fast", "on": "2027-03-05"}
    assert inquiry.next().values == expected
    address = Address(street="4 Elm Row", city="Bergen")
    assert gate.execute(inquiry).result == (address, Speed.FAST, date(2027, 3, 5), None, "v1")


def test_a_look_up_can_find_an_object_and_need_one():
    address = Address(street="4 Elm Row", city="Bergen")
    gate = wa.Gate(ship, lookups={"to": lambda: address, "speed": lambda to: {"Bergen": "slow"}[to["city"]]})
    assert gate.call({}, "send it").result[:2] == (address, Speed.SLOW)


def test_a_recursive_schema_unfolds_as_far_as_the_call_does():
    class Node(pydantic.BaseModel):
        label: str
        child: "Node | None" = None

    findings = wa.Gate(Node).inquire({"label": "oak", "child": {"label": "elm"}}, "an oak").findings
    assert [each.argument for each in findings] == ["label", "child.label", "child.child"]


def test_a_strict_schema_does_not_turn_options_into_questions():
    tool = schema(city="string", unit={"type": ["string", "null"]}, days={"type": "integer", "default": 3})
    tool["parameters"]["required"].append("days")
    assert wa.Gate(tool).inquire({"city": "Oslo"}, "Oslo").next().values == {"city": "Oslo", "unit": None, "days": 3}


def test_a_default_in_a_description_counts():
    tool = {"properties": {"limit": {"type": "integer", "description": "How many. Defaults to 10."}}}
    assert wa.Gate(tool).inquire({"limit": 10}, "list them").next().values == {"limit": 10}


def test_values_are_respelt():
    gate = wa.Gate(schema(guests="integer", tags={"type": "array", "items": {"enum": ["red", "blue"]}}))
    step = gate.inquire({"guests": "3", "tags": "Red"}, "three guests, red").next()
    assert step.values == {"guests": 3, "tags": ["red"]}


def test_a_quoted_list_is_read_and_never_wrapped_in_another():
    gate = wa.Gate(schema(tags={"type": "array", "items": {"type": "string"}}))
    assert gate.inquire({"tags": '["red", "blue"]'}, "red and blue").next().values == {"tags": ["red", "blue"]}
    assert gate.inquire({"tags": "['red', 'blue']"}, "red and blue").remedy == "return"


def test_a_tool_with_no_arguments_goes_ahead():
    assert wa.Gate(lambda: "pong").call({}, "ping").result == "pong"
    assert wa.Gate({"name": "ping"}).inquire().next().values == {}


def test_bound_and_annotated_parameters():
    def count(database: object, guests: Annotated[int, pydantic.Field(le=8, description="Party size")] = 2):
        return database, guests

    def seat(guests: int = pydantic.Field(2, description="Party size")):
        return guests

    gate = wa.Gate(functools.partial(count, database="db"))
    assert gate.call({"guests": 3}, "a party of 3").result == ("db", 3)
    assert "takes no argument called `database`" in gate.call({"database": "other"}, "a table").message
    assert "8" in gate.inquire({"guests": 30}, "a party of 30").next().reason
    assert wa.Gate(seat).call({}, "a table").result == 2


def test_a_rule_across_arguments_ends_in_abstain():
    class Span(pydantic.BaseModel):
        low: int
        high: int

        @pydantic.model_validator(mode="after")
        def ordered(self):
            assert self.low < self.high, "low must be below high"
            return self

    step = wa.Gate(Span).inquire({"low": 9, "high": 2}, "low 9, high 2").next()
    assert isinstance(step, wa.Abstain)
    assert "low must be below high" in step.reason


def nested(depth):
    return functools.reduce(lambda inner, _: schema(inner=inner)["parameters"], range(depth), {"type": "string"})


@pytest.mark.parametrize(
    ("tool", "settings", "message"),
    [
        (3, {}, "Cannot gate"),
        ({"type": "string"}, {}, "Found no arguments"),
        (schema(a={"type": "strnig"}), {}, "not valid JSON Schema"),
        (schema(a={"$ref": "other.json"}), {}, "Copy that part"),
        (schema(a={"$ref": "#/$defs/absent"}), {}, "points at nothing"),
        (schema(a={"$ref": "#/properties/a"}), {}, "leads back to itself"),
        (schema(a={"$ref": "#"}), {}, "nested more than"),
        (nested(50), {}, "nested more than"),
        (schema(city="string"), {"if_wrong": {"ctiy": 1}}, "Did you mean 'city'"),
        (schema(city="string"), {"if_wrong": -1}, "0 or more"),
        (schema(city="string"), {"lookups": {"town": str}}, "no argument"),
        (schema(city="string"), {"lookups": {"city": "Oslo"}}, "is a function"),
    ],
)
def test_a_faulty_gate_is_refused_where_it_is_made(tool, settings, message):
    with pytest.raises(wa.InputError, match=message):
        wa.Gate(tool, **settings)


@pytest.mark.parametrize(
    ("proposed", "messages", "message"),
    [
        ([1], [], "Give a mapping"),
        ({"city": object()}, [], "not JSON data"),
        ({"city": [0] * 200_000}, [], "at most 100,000"),
        ({}, [{"role": "boss", "content": "x"}], "the role 'boss'"),
        ({}, {"role": "user", "content": "x"}, "list of messages"),
        ({}, [user("x" * 20_000_001)], "most recent messages"),
    ],
)
def test_a_faulty_call_is_refused(proposed, messages, message):
    with pytest.raises(wa.InputError, match=message):
        wa.Gate(CITY).inquire(proposed, messages)
