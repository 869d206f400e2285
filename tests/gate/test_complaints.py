"""What people report of agents that guess or ask. Each test is one complaint."""

import pytest
from gate_helpers import FLIGHT, FLIGHT_WORDS, TODAY, book_flight, refund, schema, tool_exchange, user

import worthasking as wa


def test_an_invented_argument_never_reaches_the_tool():
    calls = []
    outcome = wa.Gate(refund).call(
        {"order_id": "12345", "method": "card"}, [user("Refund my order to my card")], function=calls.append
    )
    assert (outcome.status, calls) == ("abstained", [])
    assert "order_id" in outcome.message
    assert "12345" not in outcome.message


def test_a_complete_request_is_not_questioned():
    step = wa.Gate(book_flight).inquire(FLIGHT | {"cabin": "economy"}, [user(FLIGHT_WORDS)], today=TODAY).next()
    assert isinstance(step, wa.Commit)
    assert step.values == FLIGHT | {"cabin": "economy"}


def test_what_can_be_looked_up_or_was_told_is_not_asked():
    gate = wa.Gate(book_flight, lookups={"origin": lambda: "Boston"})
    messages = [user("I'm going to Denver."), *tool_exchange({}, {"meeting_date": "2027-03-05"}), user("Book it.")]
    step = gate.advance(gate.inquire(FLIGHT | {"origin": "Chicago"}, messages, today=TODAY))
    assert isinstance(step, wa.Commit)
    assert step.values == FLIGHT


def test_a_question_is_not_repeated_after_dont_know():
    inquiry = wa.Gate(refund).inquire({"method": "card"}, [user("Refund it to my card")])
    inquiry.reply(inquiry.next().id, "no idea")
    assert isinstance(inquiry.next(), wa.Abstain)


def test_stop_means_stop_even_if_the_model_tries_again():
    gate, messages, questions = wa.Gate(refund), [user("Refund it to my card")], []

    def ask(step):
        questions.append(step)
        return "stop"

    first = gate.call({"method": "card"}, messages, ask)
    retried = [*messages, *tool_exchange({"method": "card"}, first.message, "refund")]
    second = gate.call({"method": "card", "order_id": "1"}, retried, ask)
    told = gate.call({"method": "card"}, [*messages, user("Never mind, stop.")], ask)
    assert [each.status for each in (first, second, told)] == ["abstained"] * 3
    assert len(questions) == 1
    assert isinstance(gate.inquire({"method": "card"}, [*retried, user("Let's try again")]).next(), wa.Ask)


@pytest.mark.parametrize("count", [1, 4, 30])
def test_there_is_no_fixed_cap_on_questions(count):
    tool = schema(**{f"part_{'a' * (index + 3)}": "string" for index in range(count)})
    assert len(wa.Gate(tool).inquire({}, [user("Set it up")]).next().variables) == count


def test_a_question_that_another_answer_may_settle_is_held_back():
    gate = wa.Gate(schema(email="string", order_id="string"), lookups={"order_id": lambda email: f"for {email}"})
    inquiry = gate.inquire({}, [user("Where is my order?")])
    step = gate.advance(inquiry)
    assert step.variables == ("email",)
    inquiry.reply(step.id, "ada@example.com")
    assert gate.advance(inquiry).values == {"email": "ada@example.com", "order_id": "for ada@example.com"}


@pytest.mark.parametrize("silence", [None, TimeoutError(), "", "   "])
def test_a_time_out_is_no_answer(silence):
    def ask(step):
        if isinstance(silence, Exception):
            raise silence
        return silence

    gate = wa.Gate(book_flight, if_wrong={"cabin": 900})  # even a question about a default
    assert gate.call(FLIGHT, [user(FLIGHT_WORDS)], ask, today=TODAY).status == "abstained"


def test_likely_answers_come_first_and_fill_a_form():
    past = [{"method": "voucher"}] * 6 + [{"method": "bank transfer"}] * 3 + [{"method": "card"}]
    step = wa.Gate(refund, past_calls=past).inquire({"order_id": "A-1"}, [user("Refund A-1")]).next()
    assert step.options["method"] == step.schema["properties"]["method"]["enum"] == ["voucher", "bank transfer", "card"]
    assert step.schema["required"] == ["method"]
