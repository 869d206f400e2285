"""How good a reply is, from 0 to 1, by comparing it with the right answer. The answers' form chooses the rule."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import partial
from typing import Any, Literal, NamedTuple

from worthasking.errors import InputError, unknown_name
from worthasking.selection.answers import (
    NUMBER,
    label_key,
    read_choice,
    read_json,
    read_label,
    read_number,
    read_phrases,
)
from worthasking.selection.questions import Question
from worthasking.tables.cells import cell_text, spelling_key

MAX_LABELS = 200

RULES = {
    "choice": "by the choice that each reply picks",
    "label": "by the label that each reply gives",
    "balanced": "by balanced accuracy, on equally many questions of each label",
    "number": "by the number that each reply gives",
    "json": "as JSON, by the share of fields that are right",
    "phrase": "by the short answer that each reply gives",
    "overlap": "by the words shared with the answer, which is a rough guide; --judge can weigh meaning",
    "exact": "by exact match",
}

_MAX_PHRASE_WORDS = 8
_EMPTY: tuple[object, ...] = (None, "", [], {})
_QUANTITY = re.compile(rf"(?!0[0-9]){NUMBER}")  # a leading zero marks a code, such as a postcode
_DECIMAL_COMMA = re.compile(r"[-+−]?[0-9]+(?:[. ][0-9]{3})*,[0-9]+")


class Grade(NamedTuple):
    """What a reply earned."""

    score: float | None
    answer: str = ""  # what was read
    note: str = ""  # such as a judge's reason
    wrong_fields: tuple[str, ...] = ()
    tokens: int = 0  # what grading it used
    why_no_score: Literal["unreadable", "not_judged", "not_sent"] = "unreadable"

    @property
    def outcome(self) -> str:
        return {None: self.why_no_score, 0.0: "wrong", 1.0: "right"}.get(self.score, "partial")


UNREADABLE = Grade(None)


class ScoringRule(NamedTuple):
    """One of `RULES`, set up for a set of questions."""

    name: str
    grade: Callable[[str, Question], Grade]
    labels: tuple[str, ...] = ()  # if the answers are a few classes


def scoring_rule(questions: Sequence[Question], name: str | None = None) -> ScoringRule:
    """Return the rule of this name, or else the one that suits the answers."""
    if name is not None and name not in RULES:
        raise unknown_name("way to score", name, (*RULES, "FILE.py:FUNCTION"))
    for question in questions:
        if not question.answers:
            raise InputError(
                f"{question.row.place} has no answer. Name its column with --answer, or use --judge and --rubric."
            )
        if name == "choice" and not question.choices:
            raise InputError(f"{question.row.place} has no choices. Add a 'choices' column, or leave out --score.")
    answers = [answer for question in questions for answer in question.answers]
    labels = tuple(sorted({label_key(answer): answer for answer, _ in Counter(answers).most_common()[::-1]}.values()))
    # Labels are few, and recur. Where most answers stand alone, the next input will have a new one.
    are_labels = 2 <= len(labels) <= min(MAX_LABELS, len(answers) * 0.6)
    form = name if name and name != "balanced" else _rule_for(questions, answers, are_labels)
    fields = {field for answer in answers if isinstance(value := _parsed(answer), dict) for field in value}
    grade: dict[str, Callable[[str, Question], Grade]] = {
        "choice": _grade_choice,
        "label": partial(_grade_label, labels),
        "number": lambda reply, question: _grade_exactly(read_number(reply) or "", question),
        "json": partial(_grade_json, fields),
        "phrase": _grade_phrase,
        "overlap": _grade_overlap,
        "exact": _grade_exactly,
    }
    return ScoringRule(name or form, grade[form], labels if are_labels and form in ("label", "number") else ())


def _rule_for(questions: Sequence[Question], answers: list[str], are_labels: bool) -> str:
    if any(question.choices for question in questions):
        return "choice"
    forms = Counter(map(_form, answers))
    if 2 * forms["json"] > len(answers):
        for question in questions:
            if question.answers[0].startswith(("{", "[")) and _parsed(question.answers[0]) is None:
                raise InputError(f"{question.row.place}: the answer is not JSON, as the others are. Correct it.")
        return "json"
    if forms["number"] == len(answers):
        return "number"
    if forms["comma"] and all(_form(each.replace(" ", "")) in ("number", "comma") for each in answers):
        row, answer = next((one.row, each) for one in questions for each in one.answers if _form(each) == "comma")
        raise InputError(
            f"{row.place}: the answer {answer!r:.80} may have a decimal comma. Write numbers as 1234.5, or add "
            "--score phrase to compare the answers as text."
        )
    if 2 * forms["overlap"] > len(answers):
        return "overlap"
    return "label" if are_labels else "phrase"


def _form(answer: str) -> str:
    if _parsed(answer) is not None:
        return "json"
    if isinstance(_comparable(answer), Decimal):
        return "number"
    if _DECIMAL_COMMA.fullmatch(answer):
        return "comma"
    return "phrase" if len(_words(answer)) <= _MAX_PHRASE_WORDS else "overlap"


def answer_finder(pattern: str | None) -> Callable[[str], str | None]:
    """Return a function from a reply to the part that is scored: its last match of `pattern`, or that match's group."""
    try:
        compiled = re.compile(pattern or r"(?s).+", re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"The pattern {pattern!r:.200} is not a regular expression ({error}). Correct it.") from None

    def find(reply: str) -> str | None:
        # Open reasoning models put their thinking, with every answer that they tried, in the reply itself.
        matches = [match for match in compiled.finditer(reply.rpartition("</think>")[2].strip()) if match[0]]
        return next((group for group in matches[-1].groups() if group is not None), matches[-1][0]) if matches else None

    return find


def _grade_choice(reply: str, question: Question) -> Grade:
    if not question.choices:
        return _grade_phrase(reply, question)
    letter = read_choice(reply, question.choices)
    return Grade(float(letter in question.answers), letter) if letter else UNREADABLE


def _grade_label(labels: tuple[str, ...], reply: str, question: Question) -> Grade:
    label = read_label(reply, labels)
    return Grade(float(label_key(label) in map(label_key, question.answers)), label) if label else UNREADABLE


def _grade_exactly(reply: str, question: Question) -> Grade:
    is_right = _comparable(reply) in map(_comparable, question.answers)
    return Grade(float(is_right), reply) if reply.strip() else UNREADABLE


def _grade_phrase(reply: str, question: Question) -> Grade:
    grades = [_grade_exactly(phrase, question) for phrase in read_phrases(reply)]
    return max(grades, key=lambda grade: -1 if grade.score is None else grade.score)


def _comparable(answer: str) -> str | Decimal:
    """Return an answer without its letter case, spacing, quotes and full stop. "1,000" and "1000.0" are one number."""
    text = spelling_key(cell_text(answer))
    text = text.rstrip(".").strip("\"'`*").rstrip(".") or text
    return Decimal(text.replace(",", "")) if _QUANTITY.fullmatch(text) else text


def _grade_overlap(reply: str, question: Question) -> Grade:
    """Score by the F1 of single words, as ROUGE-1 does."""
    said, wanted = Counter(_words(reply)), (Counter(_words(answer)) for answer in question.answers)
    return Grade(max(2 * (said & each).total() / (said.total() + each.total() or 1) for each in wanted))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W\u2e80-\ua4ff]+|\w", spelling_key(text))  # in Chinese and Japanese, each character


def _parsed(answer: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(answer) if answer.startswith(("{", "[")) else None
    return None


def _grade_json(fields: set[str], reply: str, question: Question) -> Grade:
    """Give equal credit for each field. A field that no answer in the set has, such as "reasoning", is ignored."""
    if (expected := _parsed(question.answers[0])) is None:
        expected = list(question.answers)
    if (found := read_json(reply, type(expected))) is None:
        return UNREADABLE
    if isinstance(expected, list):
        return Grade(_similarity(expected, found), json.dumps(found, ensure_ascii=False))
    found = {name: value for name, value in found.items() if name in fields}
    wrong = tuple(name for name in expected | found if _similarity(expected.get(name), found.get(name)) < 1)
    return Grade(_similarity(expected, found), json.dumps(found, ensure_ascii=False), wrong_fields=wrong)


def _similarity(expected: Any, found: Any) -> float:
    """Return how much of two JSON values agrees. Lists match in any order, and an empty value is a missing one."""
    if expected in _EMPTY or found in _EMPTY:
        return float(expected in _EMPTY and found in _EMPTY)
    if isinstance(expected, dict) and isinstance(found, dict):
        # A field that is rightly left empty earns nothing, or else an empty object would score well on sparse answers.
        names = [name for name in expected | found if expected.get(name) not in _EMPTY or found.get(name) not in _EMPTY]
        return sum(_similarity(expected.get(name), found.get(name)) for name in names) / len(names) if names else 1.0
    if isinstance(expected, list) and isinstance(found, list):
        from scipy.optimize import linear_sum_assignment

        table = [[_similarity(one, other) for other in found] for one in expected]
        pairs = zip(*linear_sum_assignment(table, maximize=True), strict=True)
        return float(sum(table[row][column] for row, column in pairs) / max(len(expected), len(found)))
    if isinstance(expected, dict | list) or isinstance(found, dict | list):
        return 0.0
    return float(_comparable(cell_text(expected)) == _comparable(cell_text(found)))
