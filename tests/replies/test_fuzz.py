import json
import random
from datetime import date

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from worthasking import Reading, Variable, read_reply
from worthasking.replies import read_answers

PIECES = """not no yes but and or the a one two twenty hundred half point first last option blue red bleu Boston New to
from in at on of I it's please actually any never mind idea march may friday next tomorrow week ago pm 7 0 -3 2.5 1,200
1,5 3rd 12:30 31/02/2024 0000-00-00 9999-12-31 2024-01-02T10:00 A-10442 a@b.co http://x.y 1e999 ² ٣ ß İ 東京 ¦ \x1b[31m
\x00 \ud800 , . ; : ? ! " ' ( ) $ % # + - / count: name= quarter past don't minutes
99999999999999999999999999999999999999999"""
SCHEMAS = [
    *({"type": name} for name in ("string", "integer", "number", "boolean", "object")),
    *({"type": "string", "format": name} for name in ("date", "time", "date-time", "email", "uri")),
    {"type": "integer", "minimum": 1, "maximum": 9},
    {"type": ["string", "null"], "pattern": r"^[A-Z]-\d+$"},
    {"type": "array", "items": {"type": "integer"}, "maxItems": 2},
    {"type": "array", "items": {"enum": ["red", "blue"]}},
    {"type": "array"},
]
CLOSED = [["red", "blue", ""], [True, False], [0, 1, 2.5, None], [["red"], {"a": "blue"}], ["12:30", "2024-01-02"]]
NAMES = ["count", "name", "origin", "destination", "order_id", "message", "title", "due_date"]
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=3,
)


def random_text(rng):
    return "".join(word + rng.choice([*"       -\n", ""]) for word in rng.choices(PIECES.split(), k=rng.randrange(9)))


def random_variable(rng, name):
    if rng.random() < 0.4:
        return Variable(name, rng.choice(CLOSED))
    return Variable(name, [], open_bits=8, schema=rng.choice(SCHEMAS))


def check_a_random_reply(rng):
    variables = [random_variable(rng, name) for name in rng.sample(NAMES, 4)]
    asked, text = variables[: rng.randint(1, 3)], random_text(rng)
    today = rng.choice([None, date.min, date.max, date(2024, 2, 29)])
    options = {"question": random_text(rng) + "?", "numbered": rng.random() < 0.3, "today": today}
    readings = read_answers(text, asked, others=variables, **options)
    assert {each.name for each in asked} <= readings.keys()
    for variable in variables:
        reading = readings.get(variable.name, Reading("unclear"))
        if reading.kind == "value" and variable.is_open:
            assert Draft202012Validator(variable.schema).is_valid(reading.value), text
            json.dumps(reading.value, allow_nan=False)
        elif reading.kind == "value":
            assert any(reading.value is each for each in variable.values), text


def test_any_reply_gives_values_that_its_variables_allow():
    rng = random.Random(0)
    for _ in range(1_500):
        check_a_random_reply(rng)


@given(st.text(), st.lists(JSON_VALUES, min_size=1, max_size=5), st.text())
def test_any_text_gives_a_listed_option_or_none(text, options, question):
    reading = read_reply(text, options, question=question)
    assert reading.kind != "value" or reading.value in options


@given(st.lists(st.text(min_size=1).filter(lambda text: text == text.strip()), min_size=1, max_size=6, unique=True))
def test_an_option_typed_exactly_is_chosen(options):
    assert [read_reply(option, options) for option in options] == [Reading("value", option) for option in options]
