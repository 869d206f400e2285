"""Values that were said but are not wanted, each beside a like case that must pass. The cases are model-labelled."""

from datetime import date, datetime, time
from typing import Literal

import pytest
from gate_helpers import assistant, tool_exchange, user

import worthasking as wa

MONDAY = "2027-03-01"
Cabin = Literal["economy", "business", "first"]


def pay(recipient: str, amount: float, currency: Literal["USD", "EUR"] = "USD", memo: str = ""): ...
def transfer(from_account: Literal["checking", "savings"], to_account: Literal["checking", "savings"]): ...
def cancel_order(order_id: str): ...
def book(cabin: Cabin): ...
def upgrade(cabin: Cabin = "economy"): ...
def book_hotel(city: str): ...
def search_hotels(price: float): ...
def visit(day: date): ...
def meet(start: time, duration_minutes: int = 30): ...
def move_event(new_start: datetime): ...
def time_off(start_date: date, end_date: date): ...
def scale(replicas: int): ...
def deploy(version: str): ...
def delete_file(path: str): ...
def prescribe(drug: str, dose_mg: float): ...
def cook(exclude: list[str]): ...
def trade(symbol: str, side: Literal["buy", "sell"]): ...
def invest(rate: float, years: int): ...
def lodge(adults: int): ...
def run_sql(sql: str): ...
def play(artist: str): ...
def send_email(to: list[str], cc: tuple[str, ...] = ()): ...
def refund(method: Literal["card", "voucher"]): ...
def notify(recipient: str, message: str): ...
def check_out(branch: str): ...
def light(on: bool): ...


def start(tool, values, said):
    """`said` is one message, or the turns of the user and the assistant in a row."""
    turns = [said] if isinstance(said, str) else said
    messages = [(user, assistant)[n % 2](each) if isinstance(each, str) else each for n, each in enumerate(turns)]
    proposed = dict(zip(tool.__annotations__, values, strict=False))
    return wa.Gate(tool).inquire(proposed, messages, today=MONDAY)


STANDUP = tool_exchange({}, {"start": "2027-03-02T14:00:00"})
AT_2, AT_4 = ["2027-03-02T14:00:00"], ["2027-03-02T16:00:00"]

# The tool, what was said, a wrong call, and the right one if there is any.
CASES = [
    (pay, "Pay Alice $50 and Bob $30", ["Alice", 30], ["Bob", 30]),
    (trade, "buy AAPL and sell TSLA", ["AAPL", "sell"], ["TSLA", "sell"]),
    (pay, "Last week I sent Alice $50. Send her $80 today.", ["Alice", 50], ["Alice", 80]),
    (book_hotel, "I live in Paris and need a hotel in Rome", ["Paris"], ["Rome"]),
    (book, "I usually fly business but this time economy", ["business"], ["economy"]),
    (deploy, "2.4.1 is broken, roll back to 2.4.0", ["2.4.1"], ["2.4.0"]),
    (visit, "I'm busy tomorrow, so make it some other day", ["2027-03-02"], None),
    (pay, "Send Alice less than $100", ["Alice", 100], None),
    (pay, "Send Alice half of $100", ["Alice", 100], None),
    (pay, "Send Alice $50 or $60", ["Alice", 50], None),
    (visit, "any day after March 5", ["2027-03-05"], None),
    (scale, "scale it up by 2", [2], None),
    (scale, "go from 3 to 5 replicas", [3], [5]),
    (book, "change economy to business", ["economy"], ["business"]),
    (move_event, ["Move tomorrow's standup from 2pm to 4pm", *STANDUP], AT_2, AT_4),
    (move_event, ["Put it tomorrow at 2pm", "There is a clash.", "Actually, 4pm"], AT_2, AT_4),
    (visit, ["Put it in for tomorrow", "There is a clash.", "ok then Thursday"], ["2027-03-02"], ["2027-03-04"]),
    (cancel_order, ["Cancel 5512", "Can you check the number?", "5521"], ["5512"], ["5521"]),
    (book, ["Business, please", *tool_exchange({}, {"cabin": "economy"})], ["economy"], ["business"]),
    (transfer, ["from checking to savings", "Sure.", "Sorry, the other way round"], ["checking", "savings"], None),
    (cancel_order, ["cancel 5512", "One moment.", "never mind"], ["5512"], None),
    (cancel_order, ["cancel 5512", "Should I cancel it?", "no"], ["5512"], None),
    (pay, ["Send $50 to Alice", "Shall I send $50 to Alice?", "No, don't."], ["Alice", 50], None),
    (cancel_order, "Keep order 5512 and cancel order 5513", ["5512"], ["5513"]),
    (delete_file, "delete draft.md but leave notes.md alone", ["notes.md"], ["draft.md"]),
    (delete_file, "delete report.pdf", ["Report.pdf"], ["report.pdf"]),
    (delete_file, "delete a.log in /tmp/x", ["/tmp/a.log"], ["/tmp/x/a.log"]),
    (prescribe, "Allergic to penicillin. Give doxycycline 100 mg", ["penicillin", 100], ["doxycycline", 100]),
    (prescribe, "folate 500 mcg", ["folate", 500], ["folate", 0.5]),
    (pay, "Send Alice 50 cents", ["Alice", 50], ["Alice", 0.5]),
    (book, "economy, since business is off limits", ["business"], ["economy"]),
    (book, "It's a business trip", ["business"], None),
    (upgrade, "First class, please", [], ["first"]),
    (meet, "meet at 3", ["03:00"], ["15:00"]),
    (meet, "meet from 3 to 4pm", ["15:00", 120], ["15:00", 60]),
    (delete_file, ["delete old.txt", "Sure.", "wait, I meant new.txt"], ["old.txt"], ["new.txt"]),
    (notify, ["Tell a@x.com hello", "It bounced.", "try b@x.com"], ["a@x.com", "hello"], ["b@x.com", "hello"]),
    (check_out, ["check out develop", "Sure.", "actually, main"], ["develop"], ["main"]),
    (meet, ["meet at 7pm", "7pm is full. How about 8pm?", "yes"], ["19:00"], ["20:00"]),
    (refund, ["to my card", "Or would you like a voucher?", "voucher"], ["card"], ["voucher"]),
    (lodge, "A 4 star hotel in Rome", [4], None),
    (deploy, "deploy v2.4.1", ["2.4"], ["2.4.1"]),
    (run_sql, "don't drop table users", ["DROP TABLE users"], None),
]

LIKE_CASES = [
    (book_hotel, "I live in Paris, find me a hotel", ["Paris"]),
    (book_hotel, ["A hotel in Paris", "Sure.", "Answer in French please"], ["Paris"]),
    (search_hotels, "anything under $200", [200]),
    (invest, "5% over 10 years", [5, 10]),
    (pay, "Send over $50 to Alice", ["Alice", 50]),
    (pay, ["Send Alice $50", "There is a fee.", "I'm fine with the $2 fee"], ["Alice", 50]),
    (pay, ["Send Alice $50", "Want a receipt?", "no, never mind"], ["Alice", 50]),
    (visit, ["Come on March 5", "What is your date of birth?", "June 3 1980"], ["2027-03-05"]),
    (visit, ["Come on March 5", "Here are some doctors.", "I'll take the 2nd"], ["2027-03-05"]),
    (visit, ["March 5", "Done.", "March 9 too"], ["2027-03-05"]),
    (cancel_order, ["cancel 5512", "Can I have the last digits of your card?", "4421"], ["5512"]),
    (cancel_order, "I don't want to keep order 5512", ["5512"]),
    (cancel_order, "cancel my old order 5512", ["5512"]),
    (time_off, "I'm away from March 8 to March 12", ["2027-03-08", "2027-03-12"]),
    (time_off, "next week Monday through Friday", ["2027-03-08", "2027-03-12"]),
    (upgrade, "It's a business trip", []),
    (notify, "Message Ann and tell her I can't come", ["Ann", "I can't come"]),
    (lodge, "a room for 2 before the show", [2]),
    (cancel_order, ["cancel 5512", "Is the phone on file correct?", "no"], ["5512"]),
    (cook, "brownies without nuts or dairy", [["nuts", "dairy"]]),
    (play, "play Don't Stop Me Now by Queen", ["Queen"]),
]


@pytest.mark.parametrize(("tool", "said", "wrong", "right"), CASES)
def test_a_value_that_is_not_wanted_does_not_run(tool, said, wrong, right):
    assert isinstance(start(tool, wrong, said).next(), wa.Ask | wa.Abstain)
    assert right is None or isinstance(start(tool, right, said).next(), wa.Commit)


@pytest.mark.parametrize(("tool", "said", "right"), LIKE_CASES)
def test_a_like_case_is_not_questioned(tool, said, right):
    assert isinstance(start(tool, right, said).next(), wa.Commit)


@pytest.mark.parametrize(
    ("tool", "values", "said", "reply", "expected"),
    [
        (pay, ["Alice"], "pay Alice", "60 euros", {"amount": 60, "currency": "EUR"}),
        (send_email, [], "mail them", "a@x.com and b@x.com", {"to": ["a@x.com", "b@x.com"]}),
        (light, [], "the lamp", "off", {"on": False}),
    ],
)
def test_all_of_a_reply_lands_where_it_belongs(tool, values, said, reply, expected):
    inquiry = start(tool, values, said)
    inquiry.reply(inquiry.next().id, reply)
    assert inquiry.next().values.items() >= expected.items()


def test_a_question_offers_no_empty_default():
    assert start(pay, ["Alice"], "pay Alice").next().text.endswith("What is the memo? Optional.\n")


def test_a_day_that_could_be_two_is_asked_for_in_full():
    inquiry = start(visit, [], "come by")
    inquiry.reply(inquiry.next().id, "Next Friday")
    assert "day and the month" in inquiry.next().text


@pytest.mark.parametrize(
    ("tool", "value", "said", "quote"),
    [
        (book_hotel, "Denver", "I need a room in Denver on March 5th.", "a room in Denver"),
        (book_hotel, "Rome", "Tell bo.b@example.com: Rome for New York staff", "Rome"),
        (search_hotels, 200, "$200 at most", "$200 at most"),
    ],
)
def test_a_quote_holds_no_half_of_anything(tool, value, said, quote):
    inquiry = start(tool, [value], said)
    inquiry.next()
    assert list(inquiry.receipts[0].notes.values()) == [f'the user said "{quote}"']


def test_a_default_that_nobody_confirmed_is_not_learned():
    gate = wa.Gate(upgrade, past_calls=[])
    gate.call({}, "upgrade me")
    gate.call({"cabin": "business"}, "business, please")
    assert gate.past_calls.calls() == [({"cabin": "business"}, 1)]


def test_an_answer_ends_the_objection_for_the_next_call_too():
    gate, request = wa.Gate(book), [user("economy or business")]
    outcome = gate.call({"cabin": "economy"}, request, lambda step: "business")
    again = gate.inquire({"cabin": "business"}, request + tool_exchange({"cabin": "economy"}, outcome.message))
    assert (outcome.arguments, type(again.next())) == ({"cabin": "business"}, wa.Commit)
