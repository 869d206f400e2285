"""The gate never makes a call worse, loses the user's words, or leaks."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from gate_helpers import FLIGHT, TODAY, book_flight, refund, schema, tool_exchange, user
from hypothesis import given, settings
from hypothesis import strategies as st

import worthasking as wa
from worthasking.gate import saved

FILTER = "last_login < '2020-01-01'"
SHRUGS = ["up to you", "I don't know", "Not sure", "whatever", "", None]


def delete_rows(table: str, where: str = "", dry_run: bool = False):
    return table, where, dry_run


@pytest.mark.parametrize("reply", SHRUGS)
@pytest.mark.parametrize("if_wrong", [None, 10**6, {"dry_run": 10**6}, {"where": 10**6}])
def test_a_shrug_drops_and_flips_nothing(reply, if_wrong):
    proposed = {"table": "users", "where": FILTER, "dry_run": True}
    outcome = wa.Gate(delete_rows, if_wrong=if_wrong).call(proposed, "Clear out the stale users", lambda step: reply)
    assert outcome.result in (None, ("users", FILTER, True))


ID = {"properties": {"id": {"type": "string"}}, "required": ["id"]}
TABLE = {"type": "object", "properties": {"table": {"type": "string"}}}


@pytest.mark.parametrize(
    "more",
    [
        {"anyOf": [ID, {"required": ["where"]}]},
        {"oneOf": [ID, {"required": ["where"]}]},
        {"if": {"required": ["table"]}, "then": ID},
        {"patternProperties": {"^id": {"type": "string"}}},
    ],
)
def test_an_argument_that_a_branch_declares_is_kept_and_checked(more):
    gate, said = wa.Gate({"name": "delete", "parameters": TABLE | more}), "delete id A-1001 from users"
    assert gate.inquire({"table": "users", "id": "A-1001"}, said).next().values == {"table": "users", "id": "A-1001"}
    assert gate.inquire({"table": "users", "id": "B-2002"}, said).remedy != "run"


@pytest.mark.parametrize("proposed", [{"table": "users", "filter": FILTER}, '{"table": "users", "where": "id ='])
def test_an_unknown_name_or_a_cut_off_call_goes_back_to_the_model(proposed):
    outcome = wa.Gate(delete_rows).call(proposed, "Clear out the stale users", pytest.fail)
    assert outcome.status == "abstained"
    assert "`filter`" in outcome.message or "not a JSON object" in outcome.message


@pytest.mark.parametrize(
    ("tool", "reply"),
    [
        (schema("book_flight", origin="string"), "cancelar"),
        (schema("book_flight", origin="string"), "キャンセル"),
        (schema("book_flight", origin={"type": "string", "description": "IATA code"}), "From Minneapolis, please"),
        (schema("pay", amount="number"), "call me on 5551234"),
        (schema("pay", amount="number"), "50. Actually don't send it"),
        (schema("pay", recipient="string"), "undo"),
        (schema("cancel_order", order_id="string"), "I don't have it, my zip is 90210"),
        (schema("cancel_order", order_id="string"), "A-123, but only if it hasn't shipped"),
        (schema("sign_in", password="string"), "why do you need that?"),
        (schema("delete_file", permanent="boolean"), "show me the first one"),
        (schema("refund", order_id="string"), "I don't have it, can you look it up by my email?"),
    ],
)
def test_a_reply_that_is_not_plainly_a_value_goes_to_the_model_word_for_word(tool, reply):
    questions = []
    outcome = wa.Gate(tool).call({}, "Help me, please", lambda it: questions.append(it) or reply, function=pytest.fail)
    assert (outcome.status, len(questions)) == ("abstained", 1)
    assert reply in outcome.message


@pytest.mark.parametrize(("name", "reply"), [("send_text", "Make it shorter"), ("git_commit", "lgtm")])
def test_a_draft_is_the_models_own_and_no_reply_replaces_it(name, reply):
    gate = wa.Gate(schema(name, message="string"))
    outcome = gate.call({"message": "Running late"}, "Do it", lambda step: reply, function=lambda message: message)
    assert outcome.result == "Running late"


def test_what_the_user_says_beyond_the_value_reaches_the_model_and_supports_its_next_call():
    reply, messages = "It's A-10442. And send the receipt to bo@x.test", [user("Refund it to my card")]
    outcome = wa.Gate(refund).call({"method": "card"}, messages, lambda step: reply)
    assert outcome.result == "refunded A-10442 by card"
    assert reply in outcome.message
    messages += tool_exchange({"method": "card"}, outcome.message, "refund")
    receipt = {"order_id": "A-10442", "to": "bo@x.test"}
    assert wa.Gate(schema("send_receipt", order_id="string", to="string")).inquire(receipt, messages).remedy == "run"


@pytest.mark.parametrize("answer", ["March 9 at 4pm", {"start": "2027-03-09T16:00:00"}])
def test_an_answer_about_a_time_keeps_the_models_offset(answer):
    gate = wa.Gate(schema("schedule", start={"type": "string", "format": "date-time"}))
    guess = {"start": "2027-03-02T09:00:00-05:00"}
    outcome = gate.call(guess, "Book a meeting", lambda step: answer, function=lambda start: start, today=TODAY)
    assert outcome.result == "2027-03-09T16:00:00-05:00"
    assert gate.inquire({}, "Book a meeting").remedy == "return"  # nobody knows the zone


ORDERS = [{"order_id": f"A-{n}", "email": f"buyer{n}@x.test", "amount": n, "zip": f"{n:05}"} for n in range(5_000)]
REFUND = wa.Gate(schema("refund", order_id="string", email="string", amount="number", zip="string"), records=ORDERS)


@pytest.mark.parametrize("ask", [None, lambda step: None, lambda step: "no idea"])
def test_only_what_identifies_a_row_selects_it_and_an_abstention_holds_nobodys_data(ask):
    outcome = REFUND.call({"amount": 259, "zip": "00259"}, "Refund the $259 I overpaid. My zip is 00259", ask)
    assert (outcome.status, outcome.arguments) == ("abstained", {"amount": 259, "zip": "00259"})
    assert not any(each in repr(outcome) for each in ("buyer", "A-259"))
    assert "buyer" not in repr(REFUND.call({"order_id": "A-77"}, "Refund me", ask))


@pytest.mark.parametrize("proposed", [{}, {"visibility": "public"}])
def test_a_pooled_habit_orders_the_options_of_a_write_and_settles_only_a_read(proposed):
    habit, properties = [{"visibility": "public"}] * 40, {"file": "string", "visibility": ["private", "public"]}
    write, read = (wa.Gate(schema(name, **properties), past_calls=habit) for name in ("share", "list_shares"))
    call = {"file": "salary.xlsx"} | proposed
    assert write.inquire(call, "share salary.xlsx").next().options == {"visibility": ["public", "private"]}
    assert read.inquire(call, "who has salary.xlsx").next().values["visibility"] == "public"


@pytest.mark.parametrize("name", ["password", "api_key", "private_key", "passwd", "ssn", "card_number"])
def test_a_secret_answer_reaches_the_tool_and_nothing_else(name, tmp_path):
    gate, secret = wa.Gate(schema("sign_in", **{name: "string"}), ledger=tmp_path / "calls.sqlite"), "Zq7-4410-9921"
    inquiry = gate.inquire({}, "Sign me in")
    inquiry.reply(inquiry.next().id, f"it's {secret}")
    text, received = inquiry.to_json(), []
    outcome = gate.execute(gate.resume(text), lambda **arguments: received.append(arguments))
    assert received == [{name: secret}]
    assert secret not in text + outcome.message
    assert not any(secret.encode() in each.read_bytes() for each in tmp_path.iterdir())


def test_the_users_real_password_is_not_quoted_against_a_mistyped_one():
    gate = wa.Gate(schema("login", username="string", password="string"))
    inquiry = gate.inquire({"username": "bob", "password": "Tr0ub4dor9"}, "log in as bob, password Tr0ub4dor8")
    assert inquiry.remedy != "run"
    assert "Tr0ub4dor" not in inquiry.to_json() + inquiry.note


def test_another_process_gets_a_secret_only_from_the_models_call(monkeypatch):
    gate = wa.Gate(schema("sign_in", password="string", memo="string", city="string"))
    proposed = {"password": "Hunter22", "memo": "pw is Hunter22"}
    inquiry = gate.inquire(proposed, "My password is Hunter22")
    step, text = inquiry.next(), inquiry.to_json()
    assert "Hunter22" not in text
    monkeypatch.setattr(saved, "_texts_with_secrets", {})
    without, given_back = gate.resume(text), gate.resume(text, proposed)
    for each in (without, given_back):
        each.reply(step.id, "Oslo")
    assert "Make the call again" in without.next().reason
    assert given_back.next().values == proposed | {"city": "Oslo"}


@pytest.mark.parametrize("messages", [[{"role": "boss"}], {"role": "user"}, [user("x" * 20_000_001)], 7])
@pytest.mark.parametrize("proposed", [{"table": "users", "extra": 1}, {"table": Path()}])
def test_a_gate_that_only_watches_changes_no_call_whatever_it_is_given(proposed, messages):
    outcome = wa.Gate(delete_rows, shadow=lambda record: 1 / 0).call(proposed, messages, function=lambda **it: it)
    assert {key: str(each) for key, each in outcome.result.items()} == {
        key: str(each) for key, each in proposed.items()
    }


@pytest.mark.parametrize("fixture", ["gate_inquiry_v1.json", "gate_inquiry_v2.json"])
def test_each_stored_format_resumes(fixture):
    inquiry = wa.Gate(book_flight).resume((Path(__file__).parents[1] / "fixtures" / fixture).read_text())
    inquiry.reply(inquiry.next().id, "March 5")
    assert inquiry.next().values == FLIGHT


def test_the_gate_loads_none_of_the_large_packages():
    program = (
        "import sys, worthasking as wa; wa.Gate(lambda city: 0).call({'city': 'Oslo'}, 'In Oslo'); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"numba", "scipy", "matplotlib", "pyarrow"}.isdisjoint(loaded)


# Each argument: its schema, and the values that a model, a user or a look-up may give it.
FIELDS = {
    "order_id": ({"type": "string"}, ["A-1001", "B-2002"]),
    "city": ({"type": "string"}, ["Oslo", "Lima"]),
    "amount": ({"type": "number"}, [0, 19.99, 250]),
    "max_price": ({"type": "integer"}, [0, 40]),
    "day": ({"type": "string", "format": "date"}, ["2027-03-05", "2027-04-09"]),
    "cabin": ({"enum": ["economy", "business", "first"]}, ["economy", "business", "first"]),
    "dry_run": ({"type": "boolean"}, [True, False]),
    "where": ({"type": "string"}, ["", FILTER]),
    "tags": ({"type": "array", "items": {"type": "string"}}, [[], ["red"], ["red", "blue"]]),
}
REPLIES = [*SHRUGS, "no", "yes", "stop", "not business", "Oslo", "B-2002", "250", "business, on March 5", "why?"]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(st.data())
def test_the_tool_gets_the_proposed_call_with_only_the_changes_that_were_chosen(data):
    def value_of(name):
        return data.draw(st.sampled_from(FIELDS[name][1]))

    names = data.draw(st.lists(st.sampled_from(sorted(FIELDS)), min_size=1, max_size=5, unique=True))
    properties = {it: FIELDS[it][0] | ({"default": value_of(it)} if data.draw(st.booleans()) else {}) for it in names}
    proposed = {name: value_of(name) for name in names if data.draw(st.integers(0, 4))}
    said = "Please do it, " + ", ".join(f"{it} {value_of(it)}" for it in names if data.draw(st.booleans()))
    found = {name: value_of(name) for name in names if not data.draw(st.integers(0, 4))}
    gate = wa.Gate(
        schema(data.draw(st.sampled_from(["get_thing", "delete_thing"])), **properties),
        if_wrong=data.draw(st.sampled_from([None, 5, 10**5, {names[0]: 900}])),
        lookups={name: (lambda value=value: value) for name, value in found.items()},
    )
    inquiry, chosen = gate.inquire(proposed, said, today=TODAY), {name: [value] for name, value in found.items()}
    while isinstance(step := gate.advance(inquiry), wa.Ask):
        inquiry = gate.resume(inquiry.to_json())
        if (reply := data.draw(st.sampled_from([*REPLIES, dict]))) is dict:
            readings = {name: wa.Reading("value", value_of(name)) for name in step.variables}
            inquiry.observe(step.id, readings)
        else:
            readings = {} if reply is None else inquiry.reply(step.id, reply)
            inquiry.cancel() if reply is None else None
        for name, reading in readings.items():
            chosen.setdefault(name, []).extend([reading.value] * (reading.kind == "value"))
    assert inquiry.receipts[-1].decision == type(step).__name__.lower()
    for name in names if isinstance(step, wa.Commit) else ():
        given, before = step.values.get(name, ...), proposed.get(name, ...)
        assert json.dumps(given, default=str) == json.dumps(before, default=str) or given in chosen.get(name, ())
