"""Scoring games question by question against the oracle, and the report that holds the scores."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Literal

from worthasking.oqa.game import GameTurn, Play, Position
from worthasking.oqa.oracle import Searcher
from worthasking.oqa.questions import Question

Method = Literal["every target", "regret", "mean"]

GAP_FORMAT = {"format": "worthasking.planning-gap", "version": 1}


@dataclass(frozen=True)
class ScoredQuestion(GameTurn):
    """A turn with its score.

    Attributes:
        candidates: how many rows were possible before it.
        entropy_bits: the entropy after its answer.
        regret: Q*(set, attribute) − V*(set), the expected cost it added to optimal play. None if unproved.
        oracle_question: what the oracle would have asked: this attribute if none is better, and None once the game
            is over or if unproved.
    """

    candidates: int
    entropy_bits: float
    regret: float | None = None
    oracle_question: str | None = None


@dataclass(frozen=True)
class ScoredGame:
    """One game. `cost` is that of its questions, plus what the oracle would still need if it is unfinished."""

    target: str
    row: int
    place: str
    finished: bool
    cost: float
    regret: float | None
    questions: tuple[ScoredQuestion, ...]


@dataclass(frozen=True)
class GapReport:
    """How a player compares with the oracle. Gaps and costs are in questions, unless attributes were given costs.

    Attributes:
        gap: the player's expected cost minus the optimum.
        interval: a 95% interval for the gap, or None for a single sampled game.
        method: "every target" is `mean_cost` − `optimum`; "regret" is the mean regret of a game; "mean" is the mean
            excess over the oracle's tree on the same targets, used where regrets could not be proved.
        mean_questions: questions asked in a game.
        mean_cost: their cost, plus what the oracle would still need for the games left unfinished.
        optimum: the oracle's expected cost. Unless `optimal`, it is that of the best tree found.
        entropy_curve: the mean entropy in bits after 0, 1, 2, … questions.
        oracle_entropy_curve: the oracle's, on the same targets.
        notes: what a reader must know to use these figures.
        scope: the rows, attributes and target that the optimum is over.
    """

    gap: float
    interval: tuple[float, float] | None
    method: Method
    mean_questions: float
    mean_cost: float
    optimum: float
    optimal: bool
    lower_bound: float
    entropy_curve: list[float] = field(repr=False)
    oracle_entropy_curve: list[float] = field(repr=False)
    notes: list[str]
    scope: dict[str, Any] = field(repr=False)
    games: list[ScoredGame] = field(repr=False)

    @property
    def counts(self) -> dict[str, int]:
        """How many questions were repeated, useless or unknown, and how many games were left unfinished."""
        kinds = Counter[str](question.kind for game in self.games for question in game.questions)
        wasted = {kind: kinds[kind] for kind in ("repeated", "useless", "unknown")}
        return wasted | {"unfinished": sum(not game.finished for game in self.games)}

    @property
    def at_least(self) -> bool:
        """Whether the true gap may be larger, because games were left unfinished or the optimum is not proved."""
        return not self.optimal or not all(game.finished for game in self.games)

    def costliest_questions(self, count: int = 8) -> list[dict[str, Any]]:
        """Return the questions that added the most regret in all, each with its mean in the games that met it."""
        names = ("turn", "candidates", "question", "kind", "oracle_question")
        regrets: dict[tuple[Any, ...], list[float]] = {}
        for game in self.games:
            for turn, each in enumerate(game.questions, 1):
                if each.regret:
                    asked = "=".join(filter(None, (each.attribute, "|".join(each.values)))) or each.question
                    key = turn, each.candidates, asked, each.kind, each.oracle_question
                    regrets.setdefault(key, []).append(each.regret)
        worst = sorted(regrets.items(), key=lambda entry: -sum(entry[1]))[:count]
        return [
            dict(zip(names, key, strict=True), games=len(each), regret=sum(each) / len(each)) for key, each in worst
        ]

    def to_dict(self) -> dict[str, Any]:
        """Return the figures and the games, ready for JSON."""
        return {
            **GAP_FORMAT,
            **{name: value for name, value in vars(self).items() if name != "games"},
            "interval": self.interval and list(self.interval),
            "at_least": self.at_least,
            "counts": self.counts,
            "costliest_questions": self.costliest_questions(),
            "games": [vars(game) | {"questions": [dict(vars(each)) for each in game.questions]} for game in self.games],
        }


class RegretScorer:
    """Scores games. Once a value cannot be proved within the limits, `proved` turns false and regrets are None."""

    def __init__(self, searcher: Searcher, proved: bool) -> None:
        self.proved, self._searcher = proved, searcher
        self._values: dict[Position, tuple[float, str | None]] = {}
        self._regrets: dict[tuple[Position, Question], float] = {}

    def score(self, play: Play) -> ScoredGame:
        questions = tuple(map(self._scored, play.turns, play.positions, play.positions[1:]))
        cost = play.cost + self._best(play.position)[0]
        regret = sum(question.regret or 0.0 for question in questions) if self.proved else None
        return ScoredGame(play.game.table.items[play.row], play.row, play.place, play.finished, cost, regret, questions)

    def _scored(self, turn: GameTurn, before: Position, after: Position) -> ScoredQuestion:
        regret, best = before.game.cost_of(turn.attribute), self._best(before)[1] if self.proved else None
        if turn.kind == "useful" and self.proved:
            regret = self._regret(before, Question(turn.attribute, turn.values))
            best = best if regret else turn.attribute
        proved: dict[str, Any] = {"regret": regret, "oracle_question": best} if self.proved else {}
        return ScoredQuestion(**vars(turn), candidates=len(before.rows), entropy_bits=after.entropy_bits, **proved)

    def _best(self, position: Position) -> tuple[float, str | None]:
        """Return the least expected cost from here, and the attribute to ask if that is proved."""
        if position.finished:
            return 0.0, None
        if position not in self._values:
            searcher = self._searcher
            if not position.is_in_a_tree:  # the shared memo would take these rows for another set
                searcher = Searcher(searcher.problem.take(position.rows), searcher.limits)
            rows = searcher.merged(position.rows) if position.is_in_a_tree else searcher.root
            if self.proved:
                self.proved, cost, attribute = searcher.search(rows)
            if self.proved:
                self._values[position] = cost / position.mass, position.game.attributes[attribute]
            else:
                self._values[position] = searcher.best_tree(rows).total_cost / position.mass, None
        return self._values[position]

    def _regret(self, position: Position, question: Question) -> float:
        if (position, question) not in self._regrets:
            rest = sum(child.mass * self._best(child)[0] for child in position.split(question).values())
            best = self._best(position)[0]
            excess = position.game.cost_of(question.attribute) + rest / position.mass - best
            self._regrets[position, question] = excess if abs(excess) > 1e-11 * best else 0.0
        return self._regrets[position, question]
