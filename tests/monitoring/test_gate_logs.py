from pathlib import Path
from typing import Literal

import pytest
from pytest import approx

from worthasking import Gate, InputError, Lookup, run
from worthasking.gate import history
from worthasking.monitoring import Learned, health, replay


def book(origin: str, destination: str, cabin: Literal["economy", "business"], meal: Literal["any", "vegan"] = "any"):
    """Book a flight."""


def refund(order: str):
    """Refund an order."""


def gate_on_book(**settings):
    return Gate(book, lookups={"origin": Lookup(lambda: "Boston", reliability=0.99)}, **settings)


def started(gate):
    return gate.inquire(
        {"destination": "Denver", "cabin": "business"}, "Book me a flight to Denver", today="2027-01-01"
    )


def call(gate, origin="Boston", *, is_confirmed=True):
    inquiry, truth = started(gate), {"origin": origin, "destination": "Denver", "cabin": "business"}
    run(inquiry, lambda step: {name: truth.get(name) for name in step.variables})
    inquiry.confirm(truth if is_confirmed else {})
    return inquiry.to_json()


@pytest.fixture(scope="module")
def log():
    """The look-up is wrong one time in four."""
    gate = gate_on_book()
    return [call(gate, "Boston" if number % 4 else "Austin") for number in range(80)]


def test_an_unreliable_look_up_is_named_from_the_log_alone(log):
    alarms = health(log).alarms
    assert [(each.kind, each.about) for each in alarms] == [("source", ("lookup:origin",))]


def test_a_gate_learns_its_look_ups_and_keeps_its_checks(log):
    gate = gate_on_book(authorize=lambda arguments: "Not today.")
    learned = Learned.from_log(log, gate).apply(gate)
    assert history.reliabilities(learned) == approx({"lookup:origin": 1 - (0.2 + 20) / 100})
    assert history.reliabilities(gate) == {"lookup:origin": 0.99}
    assert started(learned).belief.probability("cabin", "business") > 0.95
    assert "origin" in learned.advance(started(learned)).variables
    assert learned.execute(learned.resume(call(learned))).status == "refused"
    assert {each.changed for each in replay(log[:3], learned)} == {("beliefs",)}


def test_a_gate_does_not_learn_from_its_own_guesses_or_unasked_defaults():
    gate = gate_on_book(past_calls=[{"cabin": "business"}] * 200)
    guessed = [call(gate, is_confirmed=False)] * 5
    assert '"cabin":{"kind"' not in guessed[0]
    assert Learned.from_log(guessed, gate).calls == []
    plain = gate_on_book()
    learned = Learned.from_log([call(plain, is_confirmed=False)] * 50, plain).apply(plain)
    assert started(learned).belief.probability("meal", "any") == approx(
        started(plain).belief.probability("meal", "any")
    )


def test_calls_that_a_gate_counts_itself_are_not_counted_twice(log):
    gate = gate_on_book(past_calls=[{"cabin": "economy"}])
    assert len(Learned.from_log(log, gate).apply(gate).past_calls) == 1


def test_replay_under_another_gate(log):
    assert replay(log[0], gate_on_book()).verdict == "same"
    # With cheap mistakes the look-up goes unchecked. It was wrong in the first call, and right in the second.
    assert [each.verdict for each in replay(log[:2], gate_on_book(if_wrong=30))] == ["altered", "rerouted"]
    without_look_up = replay(call(Gate(book, lookups={"origin": lambda: "Boston"})), Gate(book))
    assert (without_look_up.verdict, "origin" in without_look_up.after.variables) == ("unknown", True)


def test_a_log_of_several_tools_is_split_by_tool(log, cli):
    other = Gate(refund).inquire({"order": "A17"}, "Refund order A17")
    other.next()
    mixed = [*log[:5], other.to_json()]
    assert health(mixed, gate_on_book()).totals["inquiries"] == 5
    with pytest.raises(InputError, match="mixes inquiries of book, refund"):
        health(mixed)
    Path("calls.jsonl").write_text("\n".join(mixed))
    assert cli("report", "calls.jsonl", "--task", "refund", "--json").json["totals"]["inquiries"] == 1


def test_the_page_of_a_call_needs_no_gate(log, cli):
    Path("call.json").write_text(log[0])
    assert cli("report", "call.json").code == 0
    page = Path("call.html").read_text()
    assert "lookup:origin" in page and "to Denver" in page and 'class="notice"' not in page
