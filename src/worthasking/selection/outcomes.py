"""Recorded outcomes: a column for each prompt, a row for each question."""

import re
from dataclasses import dataclass

import numpy as np

from worthasking.core.information import Floats
from worthasking.errors import InputError
from worthasking.tables import cell_text, read_records
from worthasking.tables.cells import spelling_key

_RIGHT = ("true", "t", "yes", "y", "right", "correct", "pass")
_WRONG = ("false", "f", "no", "n", "wrong", "incorrect", "fail")
_NUMBER = re.compile(r"(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[-+]?[0-9]+)?")


@dataclass(frozen=True)
class Outcomes:
    """Every prompt's score on every question."""

    prompts: tuple[str, ...]
    scores: Floats  # questions by prompts
    other_columns: tuple[str, ...] = ()  # such as the question's number or text


def read_outcomes(source: object) -> Outcomes:
    """Read a table of scores from 0 to 1. A column that mostly holds something else describes the question."""
    records = read_records(source)
    columns, others = {}, []
    for name in records.header:
        texts = [cell_text(row.cells.get(name)) for row in records]
        score_of = {text: _score(spelling_key(text)) for text in set(texts)}
        scores = [score_of[text] for text in texts]
        readable, filled = len(scores) - scores.count(None), len(texts) - texts.count("")
        if 2 * readable <= filled:
            others.append(name)
        elif None in scores:
            row = scores.index(None)
            found = repr(texts[row]) if texts[row] else "empty"
            raise InputError(
                f"{records.rows[row].place}: {name!r} is {found:.80}. Give every cell a score from 0 to 1, "
                "or remove the row."
            )
        else:
            columns[name] = scores
    if len(columns) < 2:
        raise InputError(
            f"{records.source} has fewer than two columns of outcomes. Give a column for each prompt and a row for "
            "each question, with 1 for right, 0 for wrong, or a score between."
        )
    return Outcomes(tuple(columns), np.array(list(columns.values()), dtype=float).T, tuple(others))


def _score(text: str) -> float | None:
    if _NUMBER.fullmatch(text):
        return number if (number := float(text.replace(",", "."))) <= 1 else None
    return 1.0 if text in _RIGHT else 0.0 if text in _WRONG else None
