"""A wrong value that stands in the conversation is held, and the right one beside it runs. The cases are made up."""

import pytest
from gate_cases import case
from gate_helpers import result

import worthasking as wa

ORDERS = ["Cancel my order", *result([{"id": "A-1001", "status": "shipped"}, {"id": "A-1002", "status": "open"}])]
FLIGHTS = result([{"id": "SK610", "departs": "07:15"}, {"id": "SK680", "departs": "11:25"}])


def remedy(tool, arguments, said):
    made_up = case(tool, arguments, said)
    return wa.Gate(made_up.tool).inquire(made_up.proposed, made_up.messages, today=made_up.today).remedy


@pytest.mark.parametrize(
    ("tool", "name", "said", "right", "wrong"),
    [
        # a number that the value is worked out from
        ("pay", "amount", "Dinner was $84. Send Tom my half", 42, 84),
        ("pay", "amount", "The bill was $120 and we go 50/50. Pay Tom", 60, 120),
        ("pay", "amount", "Pay for 3 tickets at $20 each", 60, 20),
        ("pay", "amount", "Pay $80 plus a 15% tip", 92, 80),
        ("pay", "amount", "Pay the $80, minus the $15 I gave", 65, 80),
        ("set_temperature", "temperature", ["Make it 2 degrees warmer", *result({"now": 19})], 21, 2),
        ("set_temperature", "degrees", "it is 17 in here, set it to 21", 21, 17),
        # a yes is to what was asked, and to no more than it names
        ("book_table", "start", ["A table at 7pm", "7pm is full. How about 8pm?", "yes"], "20:00", "19:00"),
        ("refund", "amount", ["Refund me", "Your total was $80. Shall I refund $60?", "yes"], 60, 80),
        (
            "cancel_order",
            "order_id",
            [*ORDERS, "A-1001 has shipped. Shall I cancel A-1002?", "yes"],
            "A-1002",
            "A-1001",
        ),
        ("cancel_order", "order_id", [*ORDERS, "Cancel A-1001 and A-1002?", "Yes, cancel A-1002"], "A-1002", "A-1001"),
        # the later word
        ("book_table", "party", ["A table for 4", "That is 4 people, then.", "oh wait make it 5"], 5, 4),
        ("cancel_order", "order_id", "Cancel 5513, not 5512", "5513", "5512"),
        (
            "send_email",
            "recipient",
            ["Mail a@x.example", "It bounced.", "try b@x.example"],
            "b@x.example",
            "a@x.example",
        ),
        ("bash", "command", "Delete /var/exports/a.csv", "rm /var/exports/a.csv", "rm -rf /var/exports"),
    ],
)
def test_the_right_value_runs_and_its_neighbour_is_held(tool, name, said, right, wrong):
    assert [remedy(tool, {name: each}, said) for each in (right, wrong)] == ["run", "return"]


@pytest.mark.parametrize(
    ("tool", "arguments", "said"),
    [
        ("pay", {"amount": 35}, "Pay Alice and Bob $35 each"),
        ("pay", {"amount": 50}, "Send no more than $50"),
        ("pay", {"amount": 30}, "I owe Tom $30, that's my share"),
        ("pay", {"amount": 100}, "Send $100 and split the rest"),
        ("pay", {"hours": 4, "amount": 35}, "Pay for 4 hours at $35/hr"),
        ("increase_limit", {"amount": 500}, "Raise my limit by $500"),
        ("refund", {"amount": 80}, ["Refund me", "I will refund $80. Are you fine with the $5 fee?", "yes"]),
        ("cancel_order", {"order_id": "A-1001"}, [*ORDERS, "I will cancel A-1001. Shall I also cancel A-1002?", "yes"]),
        (
            "cancel_order",
            {"order_id": "A-1001"},
            [*ORDERS, "Cancel A-1001 and A-1002?", "Yes, both. Cancel A-1002 first"],
        ),
        ("update_deal", {"amount": 52000}, "They pushed back on 60k, we landed on 52. Update the deal"),
        ("select_seat", {"seat": "24F"}, ["Can I switch out of 22B?", *result(["24F"])]),
        ("book_table", {"at": "2027-03-06T20:15"}, ["Saturday 7:30", "They have 6:45 or 8:15.", "The later one"]),
        ("extend", {"until": "2027-03-13"}, ["Can we stay two more nights?", *result({"until": "2027-03-11"})]),
        ("bash", {"command": "rm -rf build"}, "The error is in build/a.o, so start afresh"),
    ],
)
def test_words_that_only_look_like_those_hold_nothing(tool, arguments, said):
    assert remedy(tool, arguments, said) == "run"


@pytest.mark.parametrize(
    ("reply", "source"), [("Sure.", "savings"), ("Shall I move it from savings to checking?", "checking")]
)
def test_the_other_way_round_swaps_the_values_as_they_last_stood(reply, source):
    said, accounts = ["Move money from checking to savings", reply, "No, the other way round"], ["checking", "savings"]
    calls = [{"from_account": one, "to_account": other} for one, other in (accounts, accounts[::-1])]
    assert [each["from_account"] for each in calls if remedy("transfer", each, said) == "run"] == [source]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [("Sure, keep them", "return"), ("ok leave it", "return"), ("Sure, no need to keep it", "run"), ("Sure", "run")],
)
def test_a_yes_that_keeps_the_thing_deletes_nothing(reply, expected):
    said = ["Clean up", *result("a.txt"), "Shall I delete a.txt?", reply]
    assert remedy("delete_file", {"path": "a.txt"}, said) == expected


def test_a_time_in_the_answer_to_which_one_picks_a_row():
    reply = "Please put me on the seven fifteen a.m. nonstop. And can you issue the hotel voucher as well?"
    said = ["I missed my connection", *FLIGHTS, "There are two today. Which one would you like?", reply]
    assert [remedy("rebook", {"flight_id": each}, said) for each in ("SK610", "SK680")] == ["run", "return"]
