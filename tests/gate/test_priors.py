import asyncio
from pathlib import Path

import pytest
from gate_helpers import refund, schema

import worthasking as wa

DRINK = schema("find_drink", drink=["tea", "coffee"], cup=["mug", "glass"])
HABITS = [{"drink": "tea", "cup": "glass"}] * 100 + [{"drink": "coffee", "cup": "mug"}] * 100
ORDERS = [
    {"order_id": f"A-{number}", "email": f"buyer{number}@example.com", "method": ("card", "voucher")[number % 2]}
    for number in range(100, 140)
]
RETURN = schema(order_id="string", email="string", method=["card", "voucher"])


def test_past_calls_are_conditioned_on_what_was_said():
    assert wa.Gate(DRINK, past_calls=HABITS).inquire({"drink": "coffee"}, "coffee").next().values == HABITS[-1]


@pytest.mark.parametrize(("cup", "said"), [("glass", "coffee in a tumbler"), ("mug", "coffee, not in a mug")])
def test_a_habit_overrules_neither_the_user_nor_a_model_that_departs_from_it(cup, said):
    step = wa.Gate(DRINK, past_calls=HABITS).inquire({"drink": "coffee", "cup": cup}, said).next()
    assert not isinstance(step, wa.Commit) or step.values["cup"] == "glass"


def test_past_calls_keep_no_free_text(tmp_path):
    gate = wa.Gate(refund, past_calls=[{"order_id": "A-1", "method": "card"}] * 500)
    assert gate.inquire({"order_id": "A-1"}, "Refund it").next().options["order_id"] == []
    gate.past_calls.save(tmp_path / "calls.json")
    assert "A-1" not in (tmp_path / "calls.json").read_text()


def test_a_gate_learns_from_answers_but_not_from_its_own_habit(tmp_path):
    gate, questions = (
        wa.Gate(schema("get_fees", order_id="string", method=["card", "voucher", "cash"]), past_calls=[]),
        [],
    )
    for _ in range(40):
        gate.call({"order_id": "A-1"}, "Refund A-1", lambda step: questions.append(step) or "voucher", function=dict)
    # After n answers the others keep (4/3) / (n + 2), and 250 times that falls below 20 at n = 15.
    assert len(questions) == len(gate.past_calls) == 15
    gate.past_calls.save(tmp_path / "calls.json")
    assert len(wa.Gate(refund, past_calls=tmp_path / "calls.json").past_calls) == 15


def test_a_saved_inquiry_keeps_its_own_prior():
    inquiry = wa.Gate(DRINK, past_calls=HABITS).inquire({}, "Something hot")
    assert wa.Gate(DRINK).resume(inquiry.to_json()).next() == inquiry.next()


def test_past_calls_from_an_untidy_file_and_from_the_first_format(tmp_path):
    (tmp_path / "calls.csv").write_text(
        "Orders in May\n\n Drink ;CUP\n" + "Tea; glass\n\n" * 100 + "COFFEE;mug\n" * 100
    )
    expected = wa.Gate(DRINK, past_calls=HABITS).past_calls.counts()
    assert wa.Gate(DRINK, past_calls=tmp_path / "calls.csv").past_calls.counts() == expected
    fixture = Path(__file__).parents[1] / "fixtures" / "gate_past_calls_v1.json"
    assert wa.Gate(DRINK, past_calls=fixture).past_calls.counts() == expected
    with pytest.raises(wa.InputError, match="none of the listed arguments"):
        wa.Gate(DRINK, past_calls=[{"beverage": "tea"}])


def test_one_answer_settles_a_record_and_shows_no_other():
    gate = wa.Gate(RETURN, records=ORDERS)
    inquiry = gate.inquire({"order_id": "A-120"}, "Return my order")
    step = inquiry.next()
    assert step.variables == ("order_id",)
    assert "A-1" not in repr(step)
    inquiry = gate.resume(inquiry.to_json())
    inquiry.reply(step.id, "it's a-107")
    assert inquiry.next().values == ORDERS[7]


def test_a_stated_column_settles_the_rest():
    step = wa.Gate(RETURN, records=ORDERS).inquire({"email": "buyer103@example.com"}, "I'm buyer103@example.com").next()
    assert step.values == ORDERS[3]


def test_correcting_a_stated_column_unsettles_the_rest():
    inquiry = wa.Gate(RETURN, records=ORDERS).inquire({"order_id": "A-103"}, "Return A-103")
    inquiry.tell({"order_id": "A-104"})
    assert inquiry.next().values == ORDERS[4]
    inquiry.tell({"order_id": "A-105"})
    assert inquiry.next().variables == ("email",)  # and not the one that was found for A-104


def test_an_answer_in_no_record_is_kept_and_the_rest_is_asked():
    gate = wa.Gate(RETURN, records=ORDERS)
    inquiry = gate.inquire({}, "Return my order")
    inquiry.observe(inquiry.next().id, {"order_id": "Z-9"})
    inquiry = gate.resume(inquiry.to_json())
    inquiry.observe(inquiry.next().id, {"email": "new@example.com", "method": "card"})
    assert inquiry.next().values == {"order_id": "Z-9", "email": "new@example.com", "method": "card"}


def test_records_read_spelt_numbers_and_keep_ids_that_differ_in_case_apart():
    rows = [{"order_id": "Ab1", "amount": "$1,200.50"}, {"order_id": "AB1", "amount": "30"}]
    gate = wa.Gate(schema(order_id="string", amount="number"), records=rows)
    amounts = [gate.inquire({"order_id": each}, f"order {each}").next().values["amount"] for each in ("Ab1", "AB1")]
    assert amounts == [1200.5, 30]


def test_unfit_records_are_refused():
    with pytest.raises(wa.InputError, match="'cash' is not a valid method"):
        wa.Gate(RETURN, records=[{"order_id": "A-1", "method": "cash"}])
    with pytest.raises(wa.InputError, match="No column"):
        wa.Gate(RETURN, records=[{"colour": "red", "size": "s"}])


def test_samples_order_the_options_but_support_nothing():
    async def sample(messages):
        return [{"order_id": "12345", "method": "bank transfer"}] * 20

    gate = wa.Gate(refund, sample=sample)
    inquiry = asyncio.run(gate.ainquire({}, "Refund it"))
    step = inquiry.next()
    assert step.options == {"order_id": [], "method": ["bank transfer", "card", "voucher"]}
    inquiry.observe(step.id, {"order_id": "A-1", "method": None})
    assert isinstance(inquiry.next(), wa.Abstain)


def test_a_model_is_sampled_only_when_needed_and_may_fail():
    calls = []
    gate = wa.Gate(refund, sample=lambda messages: calls.append(messages) or 1 / 0)
    gate.inquire({}, "Refund it")
    asyncio.run(gate.ainquire({"order_id": "A-1", "method": "card"}, "Refund A-1 to my card"))
    assert not calls
    assert isinstance(asyncio.run(gate.ainquire({}, "Refund it")).next(), wa.Ask)
