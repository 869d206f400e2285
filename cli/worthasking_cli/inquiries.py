"""Options and output that the commands which run an inquiry share."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from worthasking.core.steps import Abstain, Commit
    from worthasking.inquiry import Inquiry

LambdaOption = Annotated[
    float,
    typer.Option("--min-bits-per-token", "--lambda", help="λ: raise it for fewer questions. A question is 24 tokens."),
]


def ending_as_json(inquiry: "Inquiry", end: "Commit | Abstain") -> dict[str, Any]:
    answers = {name: answer for receipt in inquiry.receipts for name, answer in receipt.answers.items()}
    ending = {"decision": type(end).__name__.lower(), **asdict(end)}
    return {**ending, "candidates": inquiry.candidates, "answers": answers, "spent": inquiry.spent}
