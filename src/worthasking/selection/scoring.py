"""Whether a reply is right: as a choice, as exact text, by a pattern or by the user's own function."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal

from worthasking.errors import InputError, unknown_name
from worthasking.files import load_function
from worthasking.selection.choices import read_choice
from worthasking.selection.questions import Question
from worthasking.tables.cells import cell_text, spelling_key

Scorer = Callable[[str, Question], bool | None]
"""Takes a reply and its question, and returns None if no answer can be read in the reply."""

_NUMBER = re.compile(r"[-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)", re.ASCII)


def make_scorer(questions: Sequence[Question], score: str | None = None, pattern: str | None = None) -> Scorer:
    """Return the scorer that `score` names: "choice", "exact" or "FILE.py:FUNCTION".

    By default a question with choices is scored by choice and any other exactly. With a `pattern`, what is scored is
    its last match in the reply: the first group that took part, or the whole match.
    """
    if score is not None and ".py" in score:
        scorer = _users_function(score)
    elif score not in (None, "choice", "exact"):
        raise unknown_name("way to score", score, ("choice", "exact", "FILE.py:FUNCTION"))
    else:
        for question in questions:
            if not question.answers:
                raise InputError(f"{question.row.place} has no answer. Add a column named 'answer'.")
            if score == "choice" and not question.choices:
                raise InputError(f"{question.row.place} has no choices. Add a 'choices' column, or use --score exact.")
        scorer = _score_exactly if score == "exact" else _score_by_kind
    whole = scorer if pattern is None else _after_extracting(pattern, scorer)
    # Open reasoning models put their thinking, with every answer that they tried, in the reply itself.
    return lambda reply, question: whole(reply.rpartition("</think>")[2].strip(), question)


def _score_by_kind(reply: str, question: Question) -> bool | None:
    if not question.choices:
        return _score_exactly(reply, question)
    letter = read_choice(reply, question.choices)
    return None if letter is None else letter in question.answers


def _score_exactly(reply: str, question: Question) -> bool | None:
    return _comparable(reply) in map(_comparable, question.answers) if reply.strip() else None


def _comparable(answer: str) -> str | Decimal:
    """Return an answer without its letter case, spacing, quotes and full stop. "1,000" and "1000.0" are one number."""
    text = spelling_key(cell_text(answer))
    text = text.rstrip(".").strip("\"'`*").rstrip(".") or text
    return Decimal(text.replace(",", "")) if _NUMBER.fullmatch(text) else text


def _after_extracting(pattern: str, scorer: Scorer) -> Scorer:
    try:
        compiled = re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"The pattern {pattern!r:.200} is not a regular expression ({error}). Correct it.") from None

    def score(reply: str, question: Question) -> bool | None:
        matches = [match for match in compiled.finditer(reply) if match[0]]
        if not matches:
            return None
        return scorer(next((group for group in matches[-1].groups() if group is not None), matches[-1][0]), question)

    return score


def _users_function(reference: str) -> Scorer:
    name, function = load_function(reference, "score", "reply, row")

    def score(reply: str, question: Question) -> bool | None:
        remedy = "Correct it and run the command again: the replies so far are stored."
        try:
            verdict = function(reply, question.row)
        except Exception as error:
            raise InputError(f"{name}() raised {error!r:.300} on {question.row.place}. {remedy}") from error
        if verdict not in (True, False, None):
            raise InputError(f"{name}() returned {verdict!r:.80}, not True, False or None. {remedy}")
        return None if verdict is None else bool(verdict)

    return score
