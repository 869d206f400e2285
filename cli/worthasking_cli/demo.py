"""`worthasking demo`"""

from typing import TYPE_CHECKING

from worthasking_cli.console import JsonFlag, print_json, print_table, say
from worthasking_cli.inquiries import ending_as_json

if TYPE_CHECKING:
    from worthasking.core.receipts import Receipt

_VERBS = {"clarify": "ask", "retrieve": "look up", "tool": "call"}


def command(as_json: JsonFlag = False) -> None:
    """Watch an agent look up, call a tool, ask, skip a question and commit. Needs no key and no network."""
    from worthasking.studies.demo import REPLY, REQUEST, run_demo

    inquiry, end = run_demo()
    if as_json:
        return print_json({**ending_as_json(inquiry, end), "receipts": [each.to_dict() for each in inquiry.receipts]})
    stakes = inquiry.task.if_wrong or {}
    say(f'A simulated help desk gets this request: "{REQUEST}"\n', bold=True)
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
        heard = (
            f'"{texts[receipt.actions[0]]}" "{REPLY}"'
            if receipt.decision == "clarify"
            else f"Result: {answer['value']}."
        )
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
