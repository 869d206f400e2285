"""Scoring games question by question against the oracle."""

from dataclasses import dataclass
from typing import NamedTuple

from worthasking.oqa.game import Kind, Play, Position
from worthasking.oqa.searcher import Searcher


@dataclass(frozen=True)
class ScoredQuestion:
    """One question of a game.

    Attributes:
        candidates: how many rows were possible before it.
        entropy_bits: the entropy after its answer.
        regret: Q*(set, attribute) − V*(set), the expected cost it added to optimal play. None if unproved.
        oracle_question: what the oracle would have asked: this attribute if none is better, and None once the game
            is over or if unproved.
    """

    question: str
    attribute: str | None
    answer: str | None
    kind: Kind
    candidates: int
    entropy_bits: float
    regret: float | None
    oracle_question: str | None


@dataclass(frozen=True)
class ScoredGame:
    """One game. `cost` is that of its questions, plus what the oracle would still need if it is unfinished."""

    target: str
    row: int
    finished: bool
    cost: float
    regret: float | None
    questions: tuple[ScoredQuestion, ...]


class _Value(NamedTuple):
    cost: float
    attribute: str | None


class Scorer:
    """Scores games. Once a value cannot be proved within the limits, `proved` turns false and regrets are None."""

    def __init__(self, searcher: Searcher, proved: bool) -> None:
        self.proved, self._searcher = proved, searcher
        self._values: dict[Position, _Value] = {}
        self._regrets: dict[tuple[Position, str], float] = {}

    def score(self, play: Play) -> ScoredGame:
        game, position, questions, cost = play.game, play.game.opening, [], 0.0
        for turn in play.turns:
            before, price = position, game.cost_of(turn.attribute)
            cost += price
            regret, best = price, self._value(before).attribute if self.proved else None
            if turn.kind == "useful" and turn.attribute is not None:
                position = before.split(turn.attribute)[int(game.codes[game.index_of[turn.attribute], play.row])]
                regret = self._regret(before, turn.attribute) if self.proved else 0.0
                best = best if regret else turn.attribute
            proved = (regret, best) if self.proved else (None, None)
            questions.append(ScoredQuestion(*turn, len(before.rows), position.entropy_bits, *proved))
        cost += self._value(position).cost
        total = sum(question.regret or 0.0 for question in questions) if self.proved else None
        return ScoredGame(game.table.items[play.row], play.row, play.finished, cost, total, tuple(questions))

    def _value(self, position: Position) -> _Value:
        if position.finished:
            return _Value(0.0, None)
        if position not in self._values:
            rows = self._searcher.merged(position.rows)
            if self.proved:
                self.proved, cost, attribute = self._searcher.search(rows)
            if self.proved:
                self._values[position] = _Value(cost / position.mass, position.game.attributes[attribute])
            else:
                self._values[position] = _Value(self._searcher.best_tree(rows).total_cost / position.mass, None)
        return self._values[position]

    def _regret(self, position: Position, attribute: str) -> float:
        if (position, attribute) not in self._regrets:
            rest = sum(child.mass * self._value(child).cost for child in position.split(attribute).values())
            best = self._value(position).cost
            excess = position.game.cost_of(attribute) + rest / position.mass - best
            self._regrets[position, attribute] = excess if excess > 1e-11 * best else 0.0
        return self._regrets[position, attribute]
