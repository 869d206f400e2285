import json
from pathlib import Path
from typing import Literal

import pytest
from pytest import approx

from worthasking import Gate, InputError, Lookup, audit, report, run, which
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
    assert learned.config.lookups["lookup:origin"].lookup.reliability == approx(1 - (0.2 + 20) / 100)
    assert gate.config.lookups["lookup:origin"].lookup.reliability == 0.99
    assert learned.config.profile == audit(list(map(json.loads, log))).fit().profile == Learned.from_log(log).profile
    assert "origin" in learned.advance(started(learned)).variables
    assert learned.execute(learned.resume(call(learned))).status == "refused"
    assert all("beliefs" in each.changed and "preferences" not in each.changed for each in replay(log[:3], learned))


def test_a_gate_does_not_learn_from_its_own_guesses_or_unasked_defaults():
    unanswered = started(gate_on_book())
    unanswered.cancel()
    unanswered.next()
    learned = Learned.from_log([unanswered] * 5, gate_on_book())
    assert (learned.sources, learned.profile.examples) == ({}, 0)
    plain = gate_on_book()
    learned = Learned.from_log([call(plain, is_confirmed=False)] * 50, plain).apply(plain)
    assert started(learned).belief.probability("meal", "any") == approx(
        started(plain).belief.probability("meal", "any")
    )


def test_stored_past_calls_apply_unless_the_gate_counts_its_own(log):
    stored = Learned.from_log(log).model_copy(update={"calls": [({"cabin": "business"}, 3)]})
    assert stored.apply(gate_on_book()).past_calls.calls() == [({"cabin": "business", "meal": "any"}, 3)]
    assert len(stored.apply(gate_on_book(past_calls=[{"cabin": "economy"}])).past_calls) == 1


def test_a_look_up_is_not_judged_by_the_questions_that_its_own_disagreement_caused():
    gate = Gate(refund, lookups={"order": Lookup(lambda: "B28", reliability=0.8)})
    disputed = gate.inquire({"order": "A17"}, "Refund my order")
    run(disputed, lambda step: {"order": "A17"})
    assert health([disputed] * 60).totals["answered"] == 120
    assert (health([disputed] * 60).alarms, Learned.from_log([disputed] * 60).sources) == ([], {})
    unconfirmed = [call(gate_on_book(), "Austin", is_confirmed=False)] * 5
    assert Learned.from_log(unconfirmed).sources["lookup:origin"].wrong == 5


def test_values_that_were_let_through_and_wrong_sound_an_alarm():
    def refunded(truth):
        inquiry = Gate(refund).inquire({"order": "A17"}, "Refund order A17")
        assert inquiry.remedy == "run"
        inquiry.confirm({"order": truth})
        return inquiry

    assert health([refunded("A17")] * 60).alarms == []
    prior, confidence = health([refunded("A17")] * 45 + [refunded("A71")] * 15).alarms
    assert (prior.kind, prior.about, confidence.kind) == ("prior", ("order",), "confidence")
    assert "15 of 60 confirmed ones were wrong" in prior.message
    assert [step["decision"] for step in report(refunded("A17")).document["steps"]] == ["commit"]


ORDERS = [{"order": "A17", "item": "kettle"}, {"order": "B28", "item": "lamp"}, {"order": "C39", "item": "rug"}]


def ambiguous(answer, orders=ORDERS):
    listing = {"id": "1", "type": "function", "function": {"name": "list_orders", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": "Refund my order"},
        {"role": "assistant", "tool_calls": [listing]},
        {"role": "tool", "tool_call_id": "1", "content": json.dumps(orders)},
    ]
    inquiry = Gate(refund).inquire({"order": "B28"}, messages)
    run(inquiry, lambda step: answer)
    return inquiry


@pytest.mark.parametrize(("answer", "order"), [("the lamp", "B28"), ("the kettle", "A17"), ("the rug", "C39")])
def test_a_call_that_asked_which_row_is_drawn_judged_learned_from_and_replayed(answer, order):
    inquiry = ambiguous(answer)
    text = inquiry.to_json()
    asked, committed = report(text).document["steps"]
    assert "item" in asked["question"] and committed["decision"] == "commit"
    assert "item" in str(inquiry.receipts[0]) and order in report(inquiry).html()
    assert health([text]).totals["changed_decision"] == (order != "B28")
    assert Learned.from_log([text]).profile.examples == 0  # no profile moves the chance of an ambiguous row
    again = replay(text, Gate(refund))
    assert (again.verdict, again.after.values) == ("same", {"order": order})


def test_outcomes_are_counted_by_value_where_each_call_offers_others():
    others = [row | {"item": item} for row, item in zip(ORDERS, ("sofa", "vase", "desk"), strict=True)]
    (source,) = health([ambiguous("the lamp"), ambiguous("the desk", others), ambiguous("the desk", others)]).sources
    assert {each["outcome"]: each["came"] for each in source["outcomes"] if each["came"]} == {"lamp": 1, "desk": 2}


def test_an_inquiry_of_which_is_drawn():
    inquiry = which(ORDERS, "my order")
    run(inquiry, lambda step: "the lamp")
    asked, committed = report(inquiry).document["steps"]
    assert "item" in asked["question"] and committed["decision"] == "commit"


@pytest.mark.parametrize(("tool", "proposed"), [(refund, "not JSON"), (refund, {}), ({"name": "ping"}, {})])
def test_a_call_with_no_arguments_is_drawn_and_judged(tool, proposed):
    inquiry = Gate(tool, ask_user=False).inquire(proposed, "Go ahead")
    reason = inquiry.next().reason
    assert report(inquiry).document["steps"][-1]["reason"] == reason and "<html" in report(inquiry).html()
    assert health([inquiry]).totals["inquiries"] == Learned.from_log([inquiry]).inquiries == 1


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


def test_a_returned_call_ends_in_the_gates_own_reason():
    returned = Gate(refund, ask_user=False).inquire({"order": "A18"}, "Refund order A17")
    reason = returned.next().reason
    assert (report(returned).document["steps"][-1]["reason"], health([returned]).totals["commits"]) == (reason, 0)


def test_a_call_that_the_first_release_saved_is_drawn_judged_learned_from_and_replayed():
    text = (Path(__file__).parents[1] / "fixtures" / "gate_inquiry_answered_v1.json").read_text()
    assert [step["decision"] for step in report(text).document["steps"]] == ["clarify", "commit"]
    assert "?" in report(text).document["steps"][0]["question"]
    totals = health([text]).totals
    assert (totals["commits"], totals["changed_decision"]) == (1, 1)
    gate = Gate(book)
    assert Learned.from_log([text], gate).tool == "book"
    assert replay(text, gate).verdict in ("same", "rerouted")
    assert audit(json.loads(text)).to_dict()["remedies"]["ask"] == 1


def test_the_page_of_a_call_needs_no_gate(log, cli):
    Path("call.json").write_text(log[0])
    assert cli("report", "call.json").code == 0
    page = Path("call.html").read_text()
    assert "lookup:origin" in page and "to Denver" in page and 'class="notice"' not in page
