"""`worthasking demo`: a program on the public API. Its figures and answers are made up; the choices are computed."""

from typing import TYPE_CHECKING

import worthasking as wa
from worthasking_cli.console import JsonFlag, print_json, print_table, say
from worthasking_cli.inquiries import ending_as_json

if TYPE_CHECKING:
    from worthasking.core.receipts import Receipt

_VERBS = {"clarify": "ask", "retrieve": "look up", "tool": "call"}
_REQUEST = "My laptop has stopped charging. Can you send me whatever fixes it?"
_REPLY = "I'm at home all week."
_RESULTS = {"asset_register": "65 W", "power_test": "no voltage"}


def _help_desk_task() -> "wa.Task":
    prior = wa.Belief(
        {
            "part": {"charger": 0.55, "battery": 0.35, "port": 0.10},
            "wattage": {"45 W": 0.25, "65 W": 0.45, "90 W": 0.30},
            "address": {"office": 0.6, "home": 0.4},
            "colour": {"black": 0.8, "white": 0.2},
        }
    )
    test_results = {
        "charger": {"no voltage": 0.94, "flickering": 0.04, "steady": 0.02},
        "battery": {"no voltage": 0.01, "flickering": 0.03, "steady": 0.96},
        "port": {"no voltage": 0.10, "flickering": 0.85, "steady": 0.05},
    }
    actions = [
        wa.Action("asset_register", "retrieve", variables=["wattage"], cost=6, noise=0.01),
        wa.Action("power_test", "tool", variables=["part"], cost=15, likelihood=test_results),
        wa.Action("wattage", noise=0.15, text="What wattage is printed on the charger?"),
        wa.Action("address", text="Should it go to the office or to your home?"),
        wa.Action("colour", text="Black or white?"),
    ]
    return wa.Task(prior, actions, if_wrong={"part": 900, "wattage": 600, "address": 300, "colour": 20})


def command(as_json: JsonFlag = False) -> None:
    """Watch an agent look up, call a tool, ask, skip a question and commit. Needs no key and no network."""
    inquiry = wa.Inquiry(_help_desk_task())
    end = wa.run(inquiry, ask=lambda step: _REPLY, fetch=lambda step: _RESULTS[step.action])
    if as_json:
        return print_json({**ending_as_json(inquiry, end), "receipts": [each.to_dict() for each in inquiry.receipts]})
    stakes = inquiry.task.if_wrong or {}
    say(f'A simulated help desk gets this request: "{_REQUEST}"\n', bold=True)
    priors = {
        name: ", ".join(f"{value} {p:.0%}" for value, p in each) for name, each in inquiry.receipts[0].prior.items()
    }
    rows = [(name, prior, f"{stakes[name]:g}") for name, prior in priors.items()]
    print_table(["unsaid", "likely values", "tokens lost if wrong"], rows, text_columns=(0, 1))
    say("\nAn action is worth doing when the loss it is expected to prevent (its gain) is more than its cost.")
    texts = {action.name: action.text for action in inquiry.task.actions}
    for number, (receipt, following) in enumerate(zip(inquiry.receipts, inquiry.receipts[1:], strict=False), 1):
        say(f"\n{number}. {_VERBS[receipt.decision].capitalize()} {receipt.actions[0]}\n", bold=True)
        _print_candidates(receipt)
        (answer,) = receipt.answers.values()
        heard = f"Result: {answer['value']}."
        if receipt.decision == "clarify":
            heard = f'"{texts[receipt.actions[0]]}" "{_REPLY}"'
        changed = [(name, each[0]) for name, each in following.prior.items() if each != receipt.prior[name]]
        say(f"\n{heard} Now " + ", ".join(f"{name} is {value} ({p:.0%})" for name, (value, p) in changed) + ".")
    say(f"\n{len(inquiry.receipts)}. Skip the rest, and {type(end).__name__.lower()}\n", bold=True)
    _print_candidates(inquiry.receipts[-1])
    say("\n" + ", ".join(f"{name}: {value}" for name, value in end.values.items()), bold=True)
    say(
        f"Spent {inquiry.spent:g} tokens, and cut the expected loss from {inquiry.receipts[0].risk:.0f} to "
        f"{inquiry.receipts[-1].risk:.0f}. The chance that every value is right is {end.confidence:.0%}."
    )
    return None


def _print_candidates(receipt: "Receipt") -> None:
    rows = [
        (
            f"{_VERBS[each.kind]} {each.action}",
            f"{each.gain:.1f}",
            f"{each.cost:g}",
            f"{each.gain / each.cost:.1f}",
            "best" if each.chosen else "worth doing" if each.worth_doing else "not worth it",
        )
        for each in receipt.candidates
    ]
    print_table(["action", "gain", "cost", "gain per token", ""], rows, text_columns=(0, 4))
