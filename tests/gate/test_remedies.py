"""Run, look up, judge, return or ask: which one is picked, what each says, and that none of them loops."""

import asyncio
import json

import pytest
from gate_helpers import FLIGHT, TODAY, assistant, book_flight, refund, schema, tool_exchange, user

import worthasking as wa
from worthasking.agents.loop import Toolbox

GUESS, REQUEST = {"order_id": "12345", "method": "card"}, [user("Refund my order to my card")]


def get_order(order_id: str):
    return f"found {order_id}"


def again(gate, proposed, messages):
    """Return the conversation after a call has been returned to the model."""
    outcome = gate.call(proposed, messages)
    assert outcome.status == "abstained"
    return [*messages, *tool_exchange(proposed, outcome.message, gate.name)]


def test_a_returned_call_names_the_argument_and_what_to_do_and_offers_no_guess():
    inquiry = wa.Gate(refund, ask_user=False).inquire(GUESS, REQUEST)
    assert isinstance(inquiry.next(), wa.Abstain)
    assert inquiry.receipts[-1].decision == "abstain"
    assert "`order_id`: nothing that the user said or a tool returned gives it. Look it up" in inquiry.note
    assert "method" not in inquiry.note
    assert "12345" not in inquiry.note


def test_a_read_that_comes_back_unchanged_runs_and_a_changed_one_does_not():
    gate = wa.Gate(get_order)
    messages = again(gate, {"order_id": "12345"}, REQUEST)
    assert gate.call({"order_id": "12345"}, messages).result == "found 12345"
    assert gate.call({"order_id": "12346"}, messages).status == "abstained"


def test_a_write_waits_until_the_user_has_seen_the_value_and_agreed():
    gate = wa.Gate(refund)
    messages = again(gate, GUESS, REQUEST)
    assert "held before" in gate.call(GUESS, messages).message
    assert gate.call(GUESS, [*messages, assistant("Shall I go ahead?"), user("yes")]).status == "abstained"
    assert gate.call(GUESS, [*messages, assistant("Is it order 12345?"), user("yes")]).status == "ran"


def test_a_yes_to_the_models_own_question_ends_a_doubt_about_a_neighbouring_id():
    gate, call = wa.Gate(refund), {"order_id": "A-1002", "method": "card"}
    messages = again(gate, call, [user("Refund A-1001 to my card"), *tool_exchange({}, {"id": "A-1002"})])
    assert gate.call(call, [*messages, assistant("You have only A-1002. Refund it?"), user("yes")]).status == "ran"


@pytest.mark.parametrize(
    ("asked", "status"), [("Is it $900?", "ran"), ("Is it $90?", "abstained"), ("A receipt?", "abstained")]
)
def test_a_yes_confirms_only_the_value_that_was_shown(asked, status):
    def pay(amount: float): ...

    gate = wa.Gate(pay)
    messages = again(gate, {"amount": 900}, [user("Pay my rent")])
    assert gate.call({"amount": 900}, [*messages, assistant(asked), user("yes")]).status == status


def test_a_yes_in_another_language_ends_a_doubt_about_a_translated_value():
    gate, call = wa.Gate(lambda city: city, kinds={"city": "decision"}), {"city": "Beijing"}
    messages = again(gate, call, [user("订酒店")])
    assert gate.call(call, [*messages, assistant("是北京吗？"), user("是的")]).result == "Beijing"


def test_the_model_goes_first_once_it_has_tools_or_one_that_finds_the_value():
    gate = wa.Gate(refund)
    assert gate.inquire(GUESS, REQUEST).remedy == "ask"
    assert gate.inquire(GUESS, [*REQUEST, *tool_exchange({}, {"name": "Ada"})]).remedy == "return"
    assert gate.inquire(GUESS, REQUEST, other_tools=["search_help", "get_order"]).remedy == "ask"

    def list_orders(): ...

    messages = [*REQUEST, tool_exchange(GUESS, "", "refund")[0]]
    assert Toolbox([refund, list_orders]).inquire(messages).advance() is None


def test_a_low_stake_lets_a_guessed_option_run_and_a_high_one_has_a_stated_value_confirmed():
    said = "From Boston to Denver on March 5th"
    cheap = wa.Gate(book_flight, if_wrong={"bags": 10}).inquire(FLIGHT | {"bags": 2}, said, today=TODAY)
    assert cheap.next().values == FLIGHT | {"bags": 2}
    dear = wa.Gate(book_flight, if_wrong={"origin": 250_000}).inquire(FLIGHT, said, today=TODAY)
    assert dear.next().options == {"origin": ["Boston"]}
    dear.reply(dear.next().id, "yes")
    assert dear.next().values == FLIGHT


@pytest.mark.parametrize(("verdict", "status"), [(True, "ran"), (False, "abstained"), (None, "abstained")])
def test_a_judge_settles_a_middling_doubt_on_a_write(verdict, status):
    doubts = []
    gate = wa.Gate(refund, judge=lambda doubt: doubts.append(doubt) or verdict)
    outcome = gate.call({"order_id": "A-1", "method": "card"}, "Refund A-1 to the plastic I paid with")
    assert outcome.status == status
    assert [(each.argument, each.value, len(each.messages)) for each in doubts] == [("method", "card", 1)]


def test_a_judge_is_not_paid_for_a_right_call_a_read_or_a_value_that_is_missing():
    def judge(doubt):
        pytest.fail("consulted")

    assert wa.Gate(refund, judge=judge).call({"order_id": "A-1", "method": "card"}, "A-1, to my card").status == "ran"
    assert wa.Gate(refund, judge=judge).call({"method": "card"}, REQUEST).status == "abstained"
    assert wa.Gate(get_order, judge=judge).call({"order_id": "12345"}, REQUEST).status == "abstained"


def test_a_judge_may_be_async_and_one_that_fails_approves_nothing():
    async def agree(doubt):
        return True

    call, said = {"order_id": "A-1", "method": "card"}, "Refund A-1"
    assert asyncio.run(wa.Gate(refund, judge=agree).acall(call, said)).status == "ran"
    assert wa.Gate(refund, judge=lambda doubt: 1 / 0).call(call, said).status == "abstained"


def question(tool, proposed=None, said="Help me, please", **settings):
    step = wa.Gate(tool, **settings).inquire(proposed or {}, said, today=TODAY).next()
    return step.text if isinstance(step, wa.Ask) else None


def test_a_question_says_what_is_about_to_be_done_and_shows_no_schema_text():
    text = question(book_flight, FLIGHT | {"origin": "Chicago"}, "A flight to Denver on March 5th")
    assert text == "Before I book the flight, I need one detail.\nWhat is the origin?\n"
    mail = schema("send_email", to={"type": "array", "items": {"type": "string"}, "description": "Recipient addresses"})
    assert question(mail).endswith("\nWhat is the recipient's email address?\n")
    assert question(schema("remind", at={"type": "string", "format": "time"})).endswith("\nWhat is the time?\n")


@pytest.mark.parametrize(
    "properties",
    [
        {"flights": {"type": "array", "items": {"type": "object"}, "description": "An array of objects containing…"}},
        {"where": "string"},
        {"at": "string"},
        {"param_1": "string"},
        {"path": "string"},
        {"thought": "string"},
    ],
)
def test_what_cannot_be_worded_goes_to_the_model(properties):
    assert wa.Gate(schema(**properties)).inquire({}, "Help me, please").remedy == "return"


def test_a_user_can_replace_the_wording():
    assert question(schema(at="string"), wording={"at": "When suits you?"}).endswith("\nWhen suits you?\n")
    assert question(refund, GUESS, "to my card", wording=lambda step: f"{step.variables}") == "('order_id',)"


def test_a_question_offers_nothing_that_would_be_wrong_to_accept():
    summary = "customer is abusive; possible fraud"
    hand_off = schema("transfer_to_human", summary="string", order_id="string", method=["card", "voucher", "cash"])
    step = wa.Gate(hand_off).inquire({"summary": summary, "order_id": "12345"}, "Anything but cash").next()
    assert step.options == {"order_id": [], "method": ["card", "voucher"]}
    assert not any(each in step.text + json.dumps(step.schema) for each in ("abusive", "12345", "cash"))


def test_only_a_default_that_the_model_chose_to_write_joins_a_question():
    guess, said = FLIGHT | {"origin": "Chicago"}, "A flight to Denver on March 5th"
    gate = wa.Gate(book_flight)
    assert gate.inquire(guess, said, today=TODAY).next().variables == ("origin",)
    inquiry = gate.inquire(guess | {"cabin": "economy"}, said, today=TODAY)
    assert inquiry.next().variables == ("origin", "cabin")
    inquiry.reply(inquiry.next().id, "From Boston")
    assert (inquiry.next().values, inquiry.spent) == (FLIGHT | {"cabin": "economy"}, 24 + 4)


def test_a_missing_setting_of_the_models_own_is_not_put_to_the_user():
    tool = schema(command={"type": "string"}, security_risk=["LOW", "MEDIUM", "HIGH"])
    assert wa.Gate(tool).inquire({"command": "ls"}, "Fix the bug.").remedy == "return"


@pytest.mark.parametrize(("amount", "runs"), [(345, True), (346, False)])
def test_an_amount_in_the_middle_of_a_long_message_is_found(amount, runs):
    filler = "The parcel was late again and nobody answered. " * 120
    gate = wa.Gate(schema(amount={"type": "number"}))
    assert (gate.inquire({"amount": amount}, f"{filler}Please refund $345. {filler}").remedy == "run") == runs
