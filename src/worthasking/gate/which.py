"""Which row the user meant, as a belief for the engine: rows are the hypotheses, and columns the questions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.check.columns import Columns, cells_of
from worthasking.check.descriptions import (
    TITLES,
    Subject,
    Utterance,
    fit_rows,
    outcomes,
    position_in,
    rows_in_answer,
    unknown_name_in,
)
from worthasking.check.effects import nouns_of, singular
from worthasking.check.findings import Candidate
from worthasking.check.moments import day_of, read_moment
from worthasking.check.plurality import INDIFFERENT
from worthasking.conversation.rows import flattened
from worthasking.conversation.search import cell_key
from worthasking.core.actions import QUESTION_TOKENS, Action
from worthasking.core.belief import Belief, Factor
from worthasking.core.decisions import leading_candidates, percent
from worthasking.core.evidence import Reading
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.losses import Loss
from worthasking.core.machine import Turn
from worthasking.core.policies import Choice
from worthasking.core.situation import Situation
from worthasking.core.steps import Abstain, Ask, Commit
from worthasking.core.variables import NOT_APPLICABLE, Variable, value_key
from worthasking.errors import InputError
from worthasking.gate.config import MODEL_TURN_COST, WRITE_STAKE
from worthasking.inquiry import Inquiry, as_date
from worthasking.language import Text, name_words, read_agreement, stem
from worthasking.language.words import fold
from worthasking.lazy import cached_property
from worthasking.replies import read_reply
from worthasking.task import Task

if TYPE_CHECKING:
    from worthasking.tables import TableSource

NONE_OF_THESE = "(none of these)"
MISREAD_CHANCE = 0.02
"""That the row which the user meant is not among those that their words seem to fit."""
KNOWN_SHARES = {
    "words": 1,
    "switch": 1,
    "date": 0.9,
    "contact": 0.9,
    "time": 0.8,
    "number": 0.8,
    "money": 0.3,
    "prose": 0.3,
}
"""How often a person can give a column's value, by what it holds. It is assumed, and divides a question's cost."""

_RULES_OUT = re.compile(r"^\W*(?:no\W+)?(?:it'?s )?(?:not|neither) ", re.IGNORECASE)
_LACKS_ARTICLE = re.compile(r"(?:from|\w+e(?:r|st)|last|most)\b", re.IGNORECASE)
_ID_KNOWN_SHARE = 0.05
_ANSWER_NOISE = 0.005
_LEAST_BITS = 0.1
_MAX_OPTIONS_SHOWN = 10


@dataclass(frozen=True, eq=False)
class RowBelief:
    """The rows that fit, under the variable `name`. `weights` are their prior, and `taken` the names in use."""

    name: str
    candidates: Sequence[Candidate]
    weights: Sequence[float] = ()
    taken: Sequence[str] = ()

    @cached_property
    def columns(self) -> Columns:
        return Columns([each.cells for each in self.candidates])

    @cached_property
    def questions(self) -> dict[str, str]:
        """The columns that tell some rows apart and that a person may know, by the names of their variables."""
        telling = (it for it in self.columns.named(*KNOWN_SHARES) if len(set(self.answers(it))) > 1)  # type: ignore[arg-type]
        return {f"{it} of {self.name}" if it == self.name or it in self.taken else it: it for it in telling}

    @cached_property
    def answers(self) -> Callable[[str], list[str]]:
        return cache(self._answers)

    def _answers(self, column: str) -> list[str]:
        """What each row's owner would say: a day and not its hour, unless all are of one day."""
        cells = [each.cells.get(column) for each in self.candidates]
        if self.columns.contents[column] == "date":
            days = [[day_of(moment) for it in cells_of(cell) for moment in read_moment(it)[:1]] for cell in cells]
            cells = [tuple(each) for each in days] if len(set(map(tuple, days))) > 1 else cells
        texts = (each if type(each) is str else ", ".join(map(str, cells_of(each))) for each in cells)
        return [each or NOT_APPLICABLE for each in texts]

    @property
    def factor(self) -> Factor:
        by_name: dict[str, list[Any]] = {self.name: [each.value for each in self.candidates]}
        by_name |= {name: self.answers(column) for name, column in self.questions.items()}
        variables, codes = {}, {}
        for name, values in by_name.items():
            listed = {value_key(each): each for each in (*values, NONE_OF_THESE)}
            variables[name] = Variable(name, tuple(listed.values()), is_sample=True)
            codes[name] = np.array([variables[name].code(each) for each in (*values, NONE_OF_THESE)])
        prior = np.array(self.weights or [1.0] * len(self.candidates))
        shares = [*(prior * (1 - MISREAD_CHANCE) / prior.sum()), MISREAD_CHANCE]
        return Factor(Hypotheses(variables, codes), np.array(shares))

    @property
    def actions(self) -> list[Action]:
        """The last asks for the id itself, which is never chosen. An answer that leaves some rows is recorded by it."""
        shares = {name: KNOWN_SHARES[self.columns.contents[column]] for name, column in self.questions.items()}
        return [
            Action(name, cost=round(QUESTION_TOKENS / share), noise=_ANSWER_NOISE)
            for name, share in (shares | {self.name: _ID_KNOWN_SHARE}).items()
        ]

    def leader(self, belief: Belief) -> tuple[Candidate, float]:
        """Return the likeliest row, and its chance."""
        chances = belief.factor_of(self.name).weights[:-1]
        return self.candidates[int(chances.argmax())], float(chances.max())

    def alive(self, belief: Belief) -> list[int]:
        chances = belief.factor_of(self.name).weights[:-1]
        rows: list[int] = (chances > chances.max() / 10).nonzero()[0].tolist()
        return rows

    def best_question(self, situation: Situation, stake: float) -> Choice | None:
        """Return the question with the most bits a token, among those that cost less than the doubt that is left."""
        menu, at_stake = situation.problem.menu, stake * (1 - self.leader(situation.belief)[1])
        bits = situation.gains([situation.belief.factor_index[self.name]], Loss({self.name: 1.0}))
        alive, costs = set(self.alive(situation.belief)), situation.costs
        rates = {
            action: bits[action] / costs[action]
            for name, column in self.questions.items()
            if situation.uses_left[action := menu.index(name)]
            and bits[action] > _LEAST_BITS
            and costs[action] < at_stake
            if len({answer for row, answer in enumerate(self.answers(column)) if row in alive}) > 1
        }
        if not rates:
            return None
        ranked = sorted(rates, key=lambda each: -round(rates[each], 9))
        figures = ", ".join(f"{situation.problem.actions[each].name} {rates[each]:.3f}" for each in ranked[:6])
        return Choice((ranked[0],), f"it has the most bits a token ({figures})")

    def question(self, name: str) -> str:
        """Return a question about a column, which gives away none of its values."""
        column = self.questions[name]
        words = [each for each in name_words(column) if each not in ("is", "has", "at", "on")][-3:]
        content, label = self.columns.contents[column], " ".join(words)
        if not words or words[0] == "column" or content == "prose":
            return "What else can you tell me about it?"
        if content == "date":
            is_named = not {"date", "time", "day"}.isdisjoint(words)
            label = label if is_named else f"date {label}" if label.endswith("ed") else f"{label} date"
        if content == "switch":
            return f"{label.capitalize()}: yes or no?"
        is_a_list = any(isinstance(each.cells.get(column), list | tuple) for each in self.candidates)
        label = singular(label) if is_a_list else label
        return "What is the full name?" if label == "name" and self._share_a_word(column) else f"What is the {label}?"

    def _share_a_word(self, column: str) -> bool:
        return bool(set.intersection(*(set(name_words(each)) for each in self.answers(column))))

    def ask(self, turn: Turn, belief: Belief, opening: str) -> Ask:
        """The rows may be other people's, so values are offered only if the user has seen every one of them."""
        name, alive = turn.actions[0], self.alive(belief)
        answers = self.answers(self.questions[name])
        are_shown = all(self.questions[name] in self.candidates[row].shown for row in alive)
        options = list(dict.fromkeys(answers[row] for row in alive)) if are_shown else []
        options = options if len(options) <= _MAX_OPTIONS_SHOWN else []
        listed = f" ({', '.join(' '.join(each.split()) for each in options)})" if options else ""
        field = {"title": " ".join(name_words(self.questions[name])).capitalize(), "type": "string"}
        form = {
            "type": "object",
            "properties": {name: field | ({"enum": options} if options else {})},
            "required": [name],
        }
        return Ask(turn.id, f"{opening}\n{self.question(name)}{listed}\n", (name,), {name: options}, form)

    def read(self, step: Ask, words: str, belief: Belief, today: date) -> dict[str, Reading]:
        """Return a reply as evidence. It may speak of any column, as "the older one" does when asked for the city."""
        name, alive = step.variables[0], self.alive(belief)
        column, plain = (
            self.questions[name],
            read_reply(words, step.options[name] or [NONE_OF_THESE], question=step.text),
        )
        answers = self.answers(column)
        fitting = [row for row in alive if cell_key(answers[row]) == cell_key(words).strip(".!")]
        if not fitting and plain.kind in ("cancel", "any", "unknown"):
            return {name: plain}
        if not (fitting := fitting or self._rows_named(column, words, alive, today, step.options[name])):
            return {name: Reading("unclear")}
        if len(fitting) == len(alive):
            return {name: Reading("unknown")}
        if {row for row in alive if answers[row] == answers[fitting[0]]} == set(fitting):
            return {name: Reading("value", answers[fitting[0]])}
        others = [self.candidates[row].value for row in sorted(set(range(len(self.candidates))) - set(fitting))]
        return {name: Reading("unknown"), self.name: Reading("excludes", [*others, NONE_OF_THESE])}

    def _rows_named(self, column: str, words: str, alive: list[int], today: date, options: Sequence[str]) -> list[int]:
        answers, content = self.answers(column), self.columns.contents[column]
        if content == "switch" and len(words.split()) < 3 and (agrees := read_agreement(words)) is not None:
            return [row for row in alive if (cell_key(answers[row]) in ("true", "yes")) == agrees]
        if (place := position_in(Text(words))) is not None and (options or content != "date"):
            is_alone = len(words.split()) < 5 and place < len(options) and bool(options)
            return [row for row in alive if is_alone and answers[row] == options[place]]
        text = Text(_RULES_OUT.sub("except ", f"the {words}" if _LACKS_ARTICLE.match(words) else words), today)
        subject = Subject(frozenset(map(stem, nouns_of(self.name))), today, destroys=True)
        return [
            alive[row] for row in rows_in_answer(Columns([self.candidates[it].cells for it in alive]), text, subject)
        ]


class _Which(Inquiry):
    """Its variable "row" is a row's number, from 1, and its ending holds that whole row."""

    def __init__(self, rows: Sequence[dict[str, Any]], words: str, now: date) -> None:
        columns, text = Columns([flattened(each) for each in rows]), Text(words, now)
        fit = fit_rows(columns, [Utterance(text)], Subject(frozenset(), now, destroys=True))
        unknown = unknown_name_in(text, columns, fit, fit.rows[0], Subject(frozenset(), now)) if fit.rows else ""
        names = (text.typed[at] for at in sorted(text.capitalised - text.in_moments))
        unknown = unknown or next((it for it in names if it.istitle() and not _is_in(columns, it)), "")
        self._nothing_fits = unknown or ("" if fit.rows else fit.words)
        fitting = outcomes(columns, fit.rows or range(len(rows)))
        self._given, self._is_indifferent = rows, bool(text.matches(INDIFFERENT))
        self._rows = RowBelief("row", [Candidate(each + 1, columns.rows[each]) for each in fitting])
        notes = {"row": f"{len(fitting)} of {len(rows)} fit {fit.words}"} if fit.words else {}
        task = Task(Belief([self._rows.factor]), self._rows.actions, targets=["row"], notes=notes)
        super().__init__(task, policy=self._decide, today=now)

    def _decide(self, situation: Situation) -> Choice | Commit | Abstain:
        leader, chance = self._rows.leader(situation.belief)
        row, readings = self._given[leader.value - 1], (it for each in self._events for it in each.readings.values())
        if self._nothing_fits:
            return Abstain({}, 0.0, f"No row fits {self._nothing_fits}.", {})
        if (1 - chance) * WRITE_STAKE <= MODEL_TURN_COST:
            return Commit(row, chance, f"{percent(chance)} sure, and no question is worth its cost.")
        if self._is_indifferent or any(each.kind == "any" for each in readings):
            return Commit(row, 1 - MISREAD_CHANCE, "The user will take any of them.")
        reason = f"{len(self._rows.alive(situation.belief))} rows fit, and no question that is left tells them apart."
        question = self._rows.best_question(situation, WRITE_STAKE)
        return question or Abstain(row, chance, reason, leading_candidates(situation))

    def _phrase(self, turn: Turn) -> Ask:
        return self._rows.ask(turn, self.belief, "Which one do you mean?")

    def read(self, step_id: str, text: str) -> dict[str, Reading]:
        step = self.next() if self._open_turn(step_id) else None
        return self._rows.read(step, text, self.belief, self.today) if isinstance(step, Ask) else {}

    def _record(self, turn: Turn | None, answers: Mapping[str, Any]) -> None:
        words = answers.get(turn.actions[0]) if turn and isinstance(answers, Mapping) else None
        super()._record(turn, self.read(turn.id, words) if turn and isinstance(words, str) else answers)


def _is_in(columns: Columns, name: str) -> bool:
    return columns.may_hold(fold(name)[:3]) or name.lower() in TITLES


def which(rows: "TableSource", words: str, today: date | str | None = None) -> Inquiry:
    """Return an inquiry into which row some words mean. `wa.run` finishes it, and its `Commit` holds the whole row.

    rows: a list of mappings, a data frame or a file. today: the day that "next" and "Monday" count from.
    """
    from worthasking.tables import read_records

    is_in_memory = isinstance(rows, list | tuple) and all(hasattr(each, "keys") for each in rows)
    given = [dict(each) for each in (rows if is_in_memory else read_records(rows))]  # type: ignore[union-attr,arg-type]
    if not given or not isinstance(words, str):
        raise InputError("`which` takes a list with at least one row, and the user's words as text.")
    return _Which(given, words, today if isinstance(today, datetime) else as_date(today))
