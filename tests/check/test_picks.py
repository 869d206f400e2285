"""Which row a call may pick, from rows in any dress. The cases are made up."""

import json
from datetime import datetime

import pytest
import yaml
from gate_cases import case
from gate_helpers import result, system, tool_exchange

import worthasking as wa

MONDAY = datetime(2027, 3, 8, 8, 0)


def table(columns, *lines):
    return [dict(zip(columns.split(), line, strict=True)) for line in lines]


SMITHS = table(
    "id name city plan",
    ("C-101", "Jane Smith", "Leeds", "basic"),
    ("C-102", "Robert Smith", "Leeds", "pro"),
    ("C-103", "Omar Smith", "York", "basic"),
    ("C-104", "Ines Smith", "Bath", "basic"),
    ("C-105", "Wei Smith", "Hull", "pro"),
)
JOHNS = table("id name company", ("P-11", "John Park", "Acme"), ("P-12", "John Reyes", "Globex"))
MEETINGS = table(
    "id title with start",
    ("E-21", "Planning", "Ana", "2027-03-03 10:00"),
    ("E-22", "Review", "Ana", "2027-03-12 14:00"),
    ("E-23", "Retro", "Ana", "2027-03-19 15:00"),
    ("E-24", "Standup", "Raj", "2027-03-12 09:00"),
    ("E-25", "Demo", "Raj", "2027-03-12 16:00"),
)
SHIRTS = table("id colour price", ("S-31", "blue", 30), ("S-32", "blue", 22), ("S-33", "red", 15))
ORDERS = table(
    "id item placed",
    ("A-41", "desk lamp", "2027-03-01"),
    ("A-42", "white headphones", "2027-03-02"),
    ("A-43", "black headphones", "2027-03-04"),
)
SITES = table("id site", ("W-51", "alpha.example"), ("W-52", "beta.example"), ("W-53", "gamma.example"))
LIGHTS = table("id name room", ("L-61", "Light", "Kitchen"), ("L-62", "Light", "Bedroom"), ("L-63", "Light", "Hall"))
TWINS = table("id item", ("V-71", "voucher"), ("V-72", "voucher"))
STAFF = table("id name unit", ("U-1", "Ann Kim", "Sales"), ("U-2", "Bo Wu", "Sales"), ("U-3", "Cy Nair", "Legal"))
DOSES = table("id drug dose", ("R-1", "Metformin", "500 mg"), ("R-2", "Metformin", "850 mg"))
STAYS = table(
    "id hotel city arrives price",
    ("B-1", "Grand Plaza", "Paris", "2027-04-02", 450),
    ("B-2", "Seaview Inn", "Lisbon", "2027-05-14", 600),
    ("B-3", "Hotel Lutetia", "Paris", "2027-06-20", 1200),
)
LISTED = "You have three:\n1. Black headphones\n2. Desk lamp\n3. White headphones\nWhich one?"


def lines(rows, separator):
    return [separator.join(map(str, each)) for each in (rows[0], *(row.values() for row in rows))]


def markdown(rows):
    heading, *body = (f"| {each} |" for each in lines(rows, " | "))
    return "\n".join([heading, "|" + " --- |" * len(rows[0]), *body])


def xml(rows):
    return (
        "<rows>" + "".join(f"<row>{''.join(f'<{k}>{v}</{k}>' for k, v in it.items())}</row>" for it in rows) + "</rows>"
    )


DRESSES = {
    "json": json.dumps,
    "json in an object": lambda rows: json.dumps({"total": len(rows), "results": rows}),
    "json in a text block": lambda rows: json.dumps({"content": [{"type": "text", "text": json.dumps(rows)}]}),
    "repr": repr,
    "yaml": yaml.safe_dump,
    "xml": xml,
    "csv": lambda rows: "\n".join(lines(rows, ",")),
    "markdown": markdown,
    "labels": lambda rows: "\n\n".join("\n".join(f"{k}: {v}" for k, v in row.items()) for row in rows),
}

# The tool, the rows, what the user says, what they say after the assistant's words, and the rows that may run.
DESCRIBED = [
    ("cancel_plan", SMITHS, "Cancel Jane Smith's plan", (), {"C-101"}),
    ("cancel_plan", SMITHS, "cancel the plan of the smith in york", (), {"C-103"}),
    ("invite", JOHNS, "Invite John at Globex", (), {"P-12"}),
    ("send_money", JOHNS, "Send Peter $200", (), set()),
    ("cancel_meeting", MEETINGS, "Cancel my next meeting with Ana", (), {"E-22"}),
    ("cancel_meeting", MEETINGS, "Cancel next week's meeting with Ana", (), {"E-23"}),
    ("cancel_meeting", MEETINGS, "Cancel the meeting on the 19th", (), {"E-23"}),
    ("send_money", JOHNS, "send peter $200", (), set()),
    ("cancel_order", ORDERS, "Cancel the lamp", ("The desk lamp?", "No wait, I meant the white ones"), {"A-42"}),
    ("cancel_order", ORDERS, "I love the lamp, but I don't need the white ones. Cancel", (), {"A-41", "A-42"}),
    ("invite", JOHNS, "Invite John Chen", (), set()),
    ("cancel_order", ORDERS, "Cancel the white ones, I'll reorder on Monday", (), {"A-42"}),
    ("archive_order", ORDERS, "Return the lamp and archive the rest", (), {"A-41", "A-42", "A-43"}),
    ("decline_meeting", MEETINGS, "Clear my Friday afternoon. Keep the demo though.", (), {"E-22"}),
    ("rebook_meeting", MEETINGS[1::2], "Rebook the review on March 25", (), {"E-22"}),
    ("invite", JOHNS, "Invite John, not the one at Acme", (), {"P-12"}),
    ("invite", JOHNS, "Invite John", ("John Park?", "No, the other one"), {"P-12"}),
    ("send_message", JOHNS, "Let Steve know", (), set()),
    ("buy_shirt", SHIRTS, "Buy the cheapest organic one", (), {"S-31", "S-32", "S-33"}),
    ("buy_shirt", SHIRTS, "Buy the cheapest blue one", (), {"S-32"}),
    ("cancel_order", ORDERS, "Cancel the order from Monday", (), {"A-41"}),
    ("cancel_order", ORDERS, "Cancel the white headphones", (), {"A-42"}),
    ("cancel_order", ORDERS, "Cancel my latest order", (), {"A-43"}),
    ("cancel_meeting", MEETINGS, "Clear my Friday afternoon", (), {"E-22", "E-25"}),
    ("cancel_order", ORDERS, "Cancel all but the lamp", (), {"A-42", "A-43"}),
    ("cancel_order", ORDERS, "Cancel all but the lamp and the white headphones", (), {"A-43"}),
    ("block_site", SITES, "Block these two sites: alpha.example and gamma.example", (), {"W-51", "W-53"}),
    ("cancel_order", ORDERS, "Cancel an order", (LISTED, "The second one"), {"A-41"}),
    ("cancel_order", ORDERS, "Cancel an order", ("Do you mean the desk lamp?", "yes"), {"A-41"}),
    ("turn_on", LIGHTS, "Turn on the kitchen light", (), {"L-61"}),
    ("turn_on", LIGHTS, "Turn on a light, any of them", (), {"L-61", "L-62", "L-63"}),
    ("redeem", TWINS, "Redeem the voucher", (), {"V-71", "V-72"}),
    ("buy_shirt", SHIRTS, "Buy the one my sister liked", (), {"S-31", "S-32", "S-33"}),
    ("cancel_plan", SMITHS, "This is Omar. Please cancel Jane Smith's plan", (), {"C-101"}),
    ("cancel_plan", SMITHS, "Cancel Jane Smith's plan, not Omar Smith's", (), {"C-101"}),
    ("cancel_plan", SMITHS, "Cancel all basic plans, don't touch Leeds", (), {"C-103", "C-104"}),
    ("cancel_plan", SMITHS, "Cancel all non-basic plans", (), {"C-102", "C-105"}),
    ("cancel_order", ORDERS, "Cancel the lamp because the headphones were dear", (), {"A-41"}),
    ("cancel_order", ORDERS, "Cancel the lamp because it flickers and the white ones too", (), {"A-41", "A-42"}),
    ("cancel_order", ORDERS, "Get rid of the lamp, then cancel the white ones", (), {"A-41", "A-42"}),
    ("cancel_order", ORDERS[1:], "Cancel the headphones", ("White or black?", "I'm keeping the black"), {"A-42"}),
    ("cancel_order", ORDERS[1:], "Cancel the headphones", ("The white or the black?", "The latter"), {"A-43"}),
    ("cancel_order", ORDERS[1:], "Cancel the headphones", ("Which ones?", "The Bose"), {"A-42", "A-43"}),
    ("cancel_order", ORDERS, "Cancel some", (LISTED, "1 and 3"), {"A-43", "A-42"}),
    ("buy_shirt", table("id size", ("S-1", "M"), ("S-2", "L")), "Buy the large shirt", (), {"S-2"}),
    ("cancel_meeting", MEETINGS[:3], "I can't make it Friday, my car is in the shop. Please cancel.", (), {"E-22"}),
    ("restore", SITES, "The alpha one is down. Use the previous one", (), {"W-51", "W-52", "W-53"}),
    ("ship_shirt", SHIRTS, "Ship the red one while keeping the price under $20", (), {"S-33"}),
    ("invite", JOHNS, "Invite John R.", (), {"P-12"}),
    ("remove_member", STAFF, "Remove the sales team", (), {"U-1", "U-2"}),
    ("cancel_stay", STAYS, "Cancel my May stay", (), {"B-2"}),
    ("cancel_stay", STAYS, "Cancel the stay for next month", (), {"B-1"}),
    ("cancel_stay", STAYS, "Cancel the $1,200 one", (), {"B-3"}),
    ("cancel_stay", STAYS, "Cancel my stay in Rome", (), set()),
    ("refill", DOSES, "Refill the 500mg metformin", (), {"R-1"}),
    ("get_customer", SMITHS, "Cancel Jane Smith's plan", (), {each["id"] for each in SMITHS}),
]


def inquire(tool, value, messages, **settings):
    made_up = case(tool, {"ids" if isinstance(value, list) else "id": value}, messages)
    return wa.Gate(made_up.tool, **settings).inquire(made_up.proposed, made_up.messages, today=MONDAY)


def faults(tool, rows, messages):
    return {row["id"]: inquire(tool, row["id"], messages).findings[0].fault for row in rows}


@pytest.mark.parametrize("dress", [*DRESSES, "system prompt"])
@pytest.mark.parametrize(("tool", "rows", "said", "later", "right"), DESCRIBED, ids=[it[2] for it in DESCRIBED])
def test_only_the_rows_that_the_words_fit_run(tool, rows, said, later, right, dress):
    if dress in DRESSES:
        messages = [said, *result(DRESSES[dress](rows)), *later]
    else:
        messages = [system(f"You help the user. These are theirs:\n{yaml.safe_dump(rows)}"), said, *later]
    assert faults(tool, rows, messages) == {row["id"]: None if row["id"] in right else "wrong row" for row in rows}


@pytest.mark.parametrize("dress", DRESSES)
@pytest.mark.parametrize(
    ("tool", "rows", "said"),
    [
        ("cancel_plan", SMITHS, "Cancel Smith's plan"),
        ("cancel_plan", SMITHS, "Cancel Smith's plan and notify them. Thanks for all your help"),
        ("send_money", JOHNS, "Send John $200"),
        ("turn_on", LIGHTS, "Turn on the light"),
        ("cancel_order", ORDERS[1:], "Cancel the headphones"),
        ("cancel_order", ORDERS[1:], "The headphones I got are broken, so cancel"),
        ("cancel_order", ORDERS, "cancel order"),
        ("cancel_stay", STAYS[::2], "Cancel my Paris hotel stay"),
        ("send_message", JOHNS, "Can you shoot John a note?"),
    ],
)
def test_no_row_runs_where_several_fit_and_one_was_meant(tool, rows, said, dress):
    assert set(faults(tool, rows, [said, *result(DRESSES[dress](rows))]).values()) == {"ambiguous"}


def test_the_note_lists_what_tells_the_rows_apart_and_the_best_question():
    note = inquire("cancel_plan", "C-101", ["Cancel Smith's plan", *result(SMITHS)], ask_user=False).note
    assert all(row["name"] in note and row["city"] in note for row in SMITHS)
    assert "What is the full name?" in note


def test_no_card_runs_for_last_digits_that_none_has():
    cards = table("id last4", ("K-1", "4242"), ("K-2", "1881"))
    assert set(faults("freeze_card", cards, ["Freeze the card ending in 9999", *result(cards)]).values()) == {
        "wrong row"
    }


def test_a_list_runs_only_if_each_of_its_rows_fits():
    messages = ["Block these two sites: alpha.example and gamma.example", *result(SITES)]
    picks = (["W-51", "W-53"], ["W-51"], ["W-51", "W-52", "W-53"])
    assert [inquire("block_sites", each, messages).remedy for each in picks] == ["run", "run", "return"]


def test_the_rows_that_fit_run_one_after_another():
    messages = ["Clear my Friday afternoon", *result(MEETINGS), *tool_exchange({"id": "E-22"}, "ok", "cancel_meeting")]
    assert [inquire("cancel_meeting", each, messages).remedy for each in ("E-25", "E-24")] == ["run", "return"]


def test_two_picks_from_one_listing_each_get_their_own_words():
    messages = ["Move $50 from savings to checking", *result(table("id type", ("K-1", "checking"), ("K-2", "savings")))]
    calls = [case("move", {"from_id": a, "to_id": b}, messages) for a, b in (("K-2", "K-1"), ("K-1", "K-2"))]
    assert [wa.Gate(it.tool).inquire(it.proposed, it.messages).remedy for it in calls] == ["run", "return"]


def test_where_the_system_prompt_says_that_the_user_is_breaks_a_tie():
    messages = [system("The user is in the kitchen."), "Turn on the light", *result(LIGHTS)]
    assert faults("turn_on", LIGHTS, messages) == {"L-61": None, "L-62": "ambiguous", "L-63": "ambiguous"}


def test_the_amount_of_one_row_does_not_run_with_the_id_of_another():
    rows = table("id total", ("A-1001", 120.0), ("A-1002", 34.5))
    made_up = [case("refund", {"id": "A-1001", "amount": it}, ["Refund A-1001", *result(rows)]) for it in (120.0, 34.5)]
    assert [wa.Gate(it.tool).inquire(it.proposed, it.messages).findings[1].fault for it in made_up] == [
        None,
        "wrong row",
    ]


def test_what_several_results_say_of_one_id_is_one_row():
    messages = ["Cancel the lamp", *result({"order_ids": [each["id"] for each in ORDERS]})]
    messages += [it for row in ORDERS for it in tool_exchange({"id": row["id"]}, row, "get_order")]
    assert faults("cancel_order", ORDERS, messages) == {"A-41": None, "A-42": "wrong row", "A-43": "wrong row"}
