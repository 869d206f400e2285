import asyncio
import json

import jsonschema
import pytest
from gate_helpers import FLIGHT, FLIGHT_WORDS, TODAY, book_flight, refund, schema, user
from hypothesis import given
from hypothesis import strategies as st

import worthasking as wa


def start(proposed=FLIGHT, said=FLIGHT_WORDS, **settings):
    return wa.Gate(book_flight, **settings).inquire(proposed, [user(said)], today=TODAY)


def test_the_receipt_quotes_the_words():
    inquiry = start()
    inquiry.next()
    assert "from Boston" in inquiry.receipts[-1].notes["origin"]
    assert "March 5th" in json.dumps(inquiry.receipts[-1].to_dict())


def test_an_invented_id_is_not_offered():
    step = wa.Gate(refund).inquire({"order_id": "12345", "method": "card"}, [user("Refund my card")]).next()
    assert "12345" not in step.text + json.dumps([step.options, step.schema])


def test_defaults_neither_open_a_turn_nor_join_one():
    options = {f"option_{index}": {"type": "boolean", "default": False} for index in range(40)}
    gate = wa.Gate(schema(city="string", page_token={"type": "string", "default": ""}, **options))
    assert isinstance(gate.inquire({"city": "Oslo"}, [user("in Oslo")]).next(), wa.Commit)
    assert gate.inquire({}, [user("somewhere")]).next().variables == ("city",)


def test_a_priced_default_opens_a_turn_only_if_it_pays():
    assert start(if_wrong={"cabin": 900, "bags": 10}).next().variables == ("cabin",)
    assert isinstance(start(if_wrong={"bags": 10}).next(), wa.Commit)
    assert isinstance(start(if_wrong=5_000).next(), wa.Commit)


@pytest.mark.parametrize("written", [{}, {"cabin": "economy", "bags": 0}])
@pytest.mark.parametrize(
    ("more", "name", "quote"),
    [("Business class.", "cabin", "Business"), ("3 bags.", "bags", "3"), ("Anything but economy.", "cabin", "economy")],
)
def test_a_contradicted_default_goes_back_to_the_model(written, more, name, quote):
    reason = start(FLIGHT | written, f"{FLIGHT_WORDS} {more}").next().reason
    assert reason.startswith(f"`{name}`")
    assert quote in reason


@pytest.mark.parametrize("currency", [{"type": "string"}, {"enum": ["USD", "EUR"]}])
def test_a_currency_sign_speaks_for_or_against_a_default(currency):
    gate = wa.Gate(schema(amount="number", currency=currency | {"default": "USD"}))
    assert isinstance(gate.inquire({"amount": 50}, "send $50").next(), wa.Commit)
    assert isinstance(gate.inquire({"amount": 50, "currency": "EUR"}, "send €50").next(), wa.Commit)
    assert gate.inquire({"amount": 50, "currency": "USD"}, "send €50").remedy == "return"


def test_a_cheap_required_argument_is_still_not_invented_unless_it_is_free():
    proposed, said = {"order_id": "77", "method": "card"}, [user("Refund my card")]
    assert isinstance(wa.Gate(refund, if_wrong={"order_id": 1}).inquire(proposed, said).next(), wa.Ask)
    assert wa.Gate(refund, if_wrong={"order_id": 0}).inquire(proposed, said).next().values == proposed


def test_a_choice_that_the_model_left_out_is_not_asked_of_a_user_who_gave_it():
    step = wa.Gate(refund).inquire({"order_id": "A-1"}, [user("Refund A-1 as a voucher")]).next()
    assert 'the user said "a voucher"' in step.reason


def test_whatever_does_not_pick_an_id_but_may_pick_a_day():
    inquiry = wa.Gate(refund).inquire({"order_id": "77", "method": "card"}, [user("Refund my card")])
    inquiry.reply(inquiry.next().id, "whatever")
    assert isinstance(inquiry.next(), wa.Abstain)
    inquiry = start(said="From Boston to Denver")
    inquiry.observe(inquiry.next().id, {"day": wa.Reading("any")})
    assert inquiry.next().values == FLIGHT


@pytest.mark.parametrize("wrong", [{"day": "soon"}, {"day": "2027-03-05", "bags": "many"}])
def test_an_invalid_answer_is_asked_once_more_and_never_committed(wrong):
    inquiry = start(said="From Boston to Denver")
    inquiry.observe(inquiry.next().id, wrong)
    again = inquiry.next()
    assert isinstance(again, wa.Ask)
    while isinstance(again := inquiry.next(), wa.Ask):
        inquiry.observe(again.id, {name: wrong[name] for name in again.variables})
    assert isinstance(inquiry.next(), wa.Abstain)


def test_an_unusable_reply_about_a_default_does_not_end_in_the_default():
    gate = wa.Gate(schema(city="string", bags={"enum": [0, 1, 2], "default": 0}))
    inquiry = gate.inquire({}, [user("book it")])
    inquiry.reply(inquiry.next().id, "Oslo, and seven bags")
    assert inquiry.next().variables == ("bags",)


def test_a_reply_can_correct_what_was_said():
    inquiry = start(said="From Boston to Denver")
    inquiry.reply(inquiry.next().id, "tomorrow, and actually from Portland")
    assert inquiry.next().values == FLIGHT | {"origin": "Portland", "day": "2027-03-02"}


def test_a_change_to_something_else_is_not_taken_for_the_answer():
    inquiry = start(said="To Denver on March 5th")
    inquiry.reply(inquiry.next().id, "Boston, and make it Miami instead")
    assert isinstance(inquiry.next(), wa.Abstain)


def test_a_cheap_look_up_goes_before_a_question_and_a_dear_one_does_not():
    said = "To Denver on March 5th"
    assert start(said=said, lookups={"origin": lambda: "Boston"}).next().variables == ("origin",)
    assert isinstance(start(said=said, lookups={"origin": lambda: "Boston"}).next(), wa.Fetch)
    assert isinstance(start(said=said, lookups={"origin": wa.Lookup(lambda: "Boston", cost=90)}).next(), wa.Ask)
    assert isinstance(start(lookups={"origin": lambda: "Oslo"}).next(), wa.Commit)


@pytest.mark.parametrize("fails", [lambda: None, lambda: "", list, lambda: 1 / 0, lambda: ["Oslo", "Rome"]])
def test_a_look_up_that_fails_falls_through(fails):
    second = wa.Lookup(lambda: "Boston", cost=9)
    assert wa.run(start(said="To Denver on March 5th", lookups={"origin": [fails, second]})).values == FLIGHT
    gate = wa.Gate(book_flight, lookups={"origin": fails})
    assert "origin" in gate.advance(gate.inquire(FLIGHT, "To Denver on March 5th", today=TODAY)).variables


def test_an_unreliable_look_up_is_confirmed_when_a_mistake_is_dear():
    gate = wa.Gate(book_flight, lookups={"origin": wa.Lookup(lambda: "Oslo", reliability=0.9)})
    step = gate.advance(gate.inquire(FLIGHT, "To Denver on March 5th", today=TODAY))
    assert step.options["origin"][0] == "Oslo"


def test_an_async_look_up_of_two_arguments():
    async def last_trip(known):
        return {"origin": "Boston", "destination": "Denver"} if known["day"] == "2027-03-05" else None

    gate = wa.Gate(book_flight, lookups={("origin", "destination"): last_trip})
    outcome = asyncio.run(gate.acall({"day": "2027-03-05"}, "The usual, on March 5th", today=TODAY))
    assert outcome.arguments == FLIGHT


def test_parallel_calls_ask_once():
    gate = wa.Gate(schema(city="string", unit=["celsius", "fahrenheit"]))
    first, second = (gate.inquire({"city": city}, "Weather in Oslo and Rome?") for city in ("Oslo", "Rome"))
    first.reply(first.next().id, "celsius")
    second.adopt(gate.resume(first.to_json()))
    second.adopt(first)
    assert second.next().values == {"city": "Rome", "unit": "celsius"}
    assert second.spent == 0


@pytest.mark.parametrize(
    ("calls", "name", "is_shared"),
    [
        ([{"city": "Oslo"}, {"city": "Rome"}], "day", True),
        ([{"city": "Oslo"}, {"city": "Rome"}], "user_id", True),
        ([{"city": "Oslo"}, {"city": "Rome"}], "order_id", False),
        ([{"city": "Oslo"}, {"city": "Rome"}], "amount", False),
        ([{"method": "card"}, {"method": "voucher"}], "city", False),
    ],
)
def test_two_calls_of_one_tool_stay_about_two_things(calls, name, is_shared):
    texts = dict.fromkeys(["city", "day", "user_id", "order_id"], "string")
    gate = wa.Gate(schema(**texts, amount="number", method=["card", "voucher"]))
    first, second = (gate.inquire(call, "Oslo and Rome, by card and by voucher") for call in calls)
    assert second.shares(name, first) == is_shared


def test_parallel_calls_that_differ_share_only_a_cancel():
    gate = wa.Gate(refund)
    first, second, third = (gate.inquire({"order_id": f"A-{n}", "method": "card"}, "Refund my card") for n in range(3))
    first.reply(first.next().id, "B-77")
    second.adopt(first)
    second.reply(second.next().id, "never mind")
    third.adopt(second)
    assert isinstance(third.next(), wa.Abstain)


def test_resuming_keeps_the_step_and_the_day_and_needs_no_messages():
    inquiry = start(said="From Boston to Denver. My secret is plum.")
    step, saved = inquiry.next(), inquiry.to_json()
    resumed = wa.Gate(book_flight).resume(saved)
    assert resumed.next() == step
    assert "plum" not in saved
    for _ in range(2):
        resumed.reply(step.id, "tomorrow")
    assert wa.Gate(book_flight).resume(resumed.to_json()).next().values == FLIGHT | {"day": "2027-03-02"}


def test_another_tools_inquiry_is_refused():
    saved = wa.Gate(schema(size=["s", "m"])).inquire({}).to_json()
    for other in (refund, schema(size=["s", "m", "l"])):
        with pytest.raises(wa.InputError, match="saved for 'act'"):
            wa.Gate(other).resume(saved)
    with pytest.raises(wa.InputError, match="not a saved inquiry"):
        wa.Gate(refund).resume("{}")


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=12)
    | st.sampled_from(["a", "2027-03-05"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["city", "zip", ""]), inner, max_size=2)
    ),
    max_leaves=5,
)
AWKWARD = schema(
    size=["a", "b"],
    count={"type": "integer", "minimum": 1, "maximum": 9},
    day={"type": "string", "format": "date", "default": None},
    tags={"type": "array", "items": {"type": "string"}, "default": []},
    anything={"default": None},
    place={
        "type": "object",
        "properties": {"city": {"type": "string"}, "zip": {"type": "string"}},
        "required": ["city"],
    },
)
NAMES = st.sampled_from([*AWKWARD["parameters"]["properties"], "invented"])
AWKWARD_GATE = wa.Gate(AWKWARD)


@given(st.dictionaries(NAMES, JSON), st.text(max_size=40), st.data())
def test_any_proposal_and_answers_end_in_a_valid_call_or_none(proposed, said, data):
    inquiry = AWKWARD_GATE.inquire(proposed, [user(f"{said} {json.dumps(proposed)}")])
    good = {"size": "a", "count": 3, "place.city": "Oslo"}
    while isinstance(step := inquiry.next(), wa.Ask):
        jsonschema.Draft202012Validator.check_schema(step.schema)
        inquiry.observe(step.id, {name: data.draw(st.just(good.get(name)) | JSON) for name in step.variables})
        inquiry = AWKWARD_GATE.resume(inquiry.to_json())
    if isinstance(step, wa.Commit):
        jsonschema.validate(step.values, AWKWARD["parameters"])
