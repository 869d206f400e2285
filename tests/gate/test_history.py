from gate_helpers import FLIGHT, TODAY, book_flight, schema

import worthasking as wa
from worthasking.core.saved import SavedInquiry
from worthasking.gate import history

GATE = wa.Gate(book_flight, if_wrong={"bags": 10}, lookups={"origin": wa.Lookup(lambda: "Oslo", reliability=0.8)})


def paused():
    inquiry = GATE.inquire(FLIGHT, "To Denver on March 5th", today=TODAY)
    return GATE.advance(inquiry), inquiry.to_json()


def test_a_saved_inquiry_opens_with_no_gate():
    step, text = paused()
    resumed = history.stand_in(SavedInquiry.parse(text)).resume(text)
    assert resumed.next().options == step.options
    assert resumed.receipts[0].risk == GATE.resume(text).receipts[0].risk


def test_a_call_restarts_under_a_changed_gate():
    changed = wa.Gate(schema("book_flight", destination=["Oslo", "Rome"], day="string", seat="string"))
    assert set(history.restart(changed, SavedInquiry.parse(paused()[1])).next().variables) == {"destination", "seat"}


def test_learning_changes_a_copy():
    learned = history.with_learned(GATE, {"lookup:origin": 0.999}, [({"cabin": "business"}, 3)], "digest")
    assert (history.reliabilities(GATE), GATE.past_calls, GATE.learned) == ({"lookup:origin": 0.8}, None, None)
    assert learned.past_calls.calls() == [({"cabin": "business"}, 3)]
    assert isinstance(learned.advance(history.restart(learned, SavedInquiry.parse(paused()[1]))), wa.Commit)
