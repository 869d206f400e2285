"""Recorded outcomes: a column for each prompt, a row for each question."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worthasking.errors import InputError
from worthasking.tables import cell_text, read_records
from worthasking.tables.cells import spelling_key

_RIGHT = ("true", "t", "yes", "y", "right", "correct", "pass")
_WRONG = ("false", "f", "no", "n", "wrong", "incorrect", "fail")
_NUMBER = re.compile(r"([01])(?:[.,]0*)?(?:e[-+]?0+)?")


@dataclass(frozen=True)
class Outcomes:
    prompts: tuple[str, ...]
    right: NDArray[np.bool_]  # questions by prompts
    other_columns: tuple[str, ...] = ()  # such as the question's number or text


def read_outcomes(source: object) -> Outcomes:
    """Read a table of 1 for right and 0 for wrong. A column that mostly holds something else describes the question."""
    records = read_records(source)
    columns, others = {}, []
    for name in records.header:
        texts = [cell_text(row.cells.get(name)) for row in records]
        verdict_of = {text: _verdict(spelling_key(text)) for text in set(texts)}
        verdicts = [verdict_of[text] for text in texts]
        readable, filled = len(verdicts) - verdicts.count(None), len(texts) - texts.count("")
        if 2 * readable <= filled:
            others.append(name)
        elif None in verdicts:
            row = verdicts.index(None)
            found = repr(texts[row]) if texts[row] else "empty"
            raise InputError(
                f"{records.rows[row].place}: {name!r} is {found:.80}. Give 1 for right or 0 for wrong in every cell, "
                "or remove the row."
            )
        else:
            columns[name] = verdicts
    if len(columns) < 2:
        raise InputError(
            f"{records.source} has fewer than two columns of outcomes. Give a column for each prompt and a row for "
            "each question, with 1 for right and 0 for wrong."
        )
    return Outcomes(tuple(columns), np.array(list(columns.values()), dtype=bool).T, tuple(others))


def _verdict(text: str) -> bool | None:
    if number := _NUMBER.fullmatch(text):
        return number[1] == "1"
    return True if text in _RIGHT else False if text in _WRONG else None
