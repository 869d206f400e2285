"""The game of optimal question asking: a hidden row, and true answers to questions about its attributes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

import numpy as np

from worthasking.core.information import Floats, entropy_bits
from worthasking.errors import InputError
from worthasking.oqa.limits import SearchLimits
from worthasking.oqa.oracle import Searcher, find_best_tree
from worthasking.oqa.problem import ItemIndex, Prior, Rows, TableProblem
from worthasking.oqa.questions import Question, QuestionReader
from worthasking.oqa.solution import Solution
from worthasking.tables import TableSource

Kind = Literal["useful", "useless", "repeated", "unknown"]

MAX_GAMES = 1_000_000


@dataclass(frozen=True)
class GameTurn:
    """One question as it was put, and what came of it. With `values`, it asked whether the attribute is one of them."""

    question: str
    attribute: str | None
    answer: str | None
    kind: Kind
    values: tuple[str, ...]


class Game:
    """The rules for one table. Its arguments are those of `solve`."""

    def __init__(
        self,
        table: TableSource,
        *,
        target: str | None = None,
        prior: Prior | None = None,
        costs: Mapping[str, float] | None = None,
        ignore: Iterable[str] = (),
        exact_numbers: bool = False,
    ) -> None:
        self.problem = problem = TableProblem.read(table, target, prior, costs, ignore, exact_numbers)
        self.table = problem.table
        self.attributes = tuple(column.name for column in problem.attributes)
        self.index_of = {name: index for index, name in enumerate(self.attributes)}
        self.codes = np.array([column.codes for column in problem.attributes]).reshape(-1, len(self.table))
        self.opening = Position(self, problem.possible_rows())
        self.reader = QuestionReader(problem)
        self._solved: tuple[Searcher, Solution] | None = None

    @cached_property
    def items(self) -> ItemIndex:
        return ItemIndex(self.table)

    def cost_of(self, attribute: str | None) -> float:
        costs = self.problem.costs
        return 1.0 if costs is None or attribute not in self.index_of else float(costs[self.index_of[attribute]])

    def answer_codes(self, question: Question, rows: Rows | int) -> Rows:
        """Return the code of each row's value or, for a question about some values, 0 for no and 1 for yes."""
        if question.attribute not in self.index_of:
            return np.isin(rows, self.items.rows(question.values[0])).astype(int)
        column = self.table.columns[question.attribute]
        codes = column.codes[rows]
        return np.isin(codes, list(map(column.values.index, question.values))).astype(int) if question.values else codes

    def draw_targets(self, count: int | None = None, *, seed: int = 0) -> list[int]:
        """Return `count` rows that follow the prior, or every row once. Equal rows repeat only when they must."""
        rows, random = self.opening.rows, np.random.default_rng(abs(seed))
        if count is None:
            return list(rows.tolist())
        if not 1 <= count <= MAX_GAMES:
            raise InputError(f"Cannot play {count:,} games. Ask for 1 to {MAX_GAMES:,}.")
        if self.problem.weights is not None:
            return list(random.choice(rows, count, p=self.opening.probabilities).tolist())
        rounds = [random.permutation(rows) for _ in range(-(-count // len(rows)))]
        return list(np.concatenate(rounds)[:count].tolist())

    def start(self, row: int) -> "Play":
        """Begin a game whose hidden target is the row with this index."""
        if not 0 <= row < len(self.table):
            raise InputError(f"There is no row {row}. Give an index from 0 to {len(self.table) - 1:,}.")
        if self.problem.weights is not None and not self.problem.weights[row]:
            raise InputError(f"The prior rules out {self.table.items[row]!r} as a target. Give it a weight above 0.")
        return Play(self, row)

    def solve(self, limits: SearchLimits) -> tuple[Searcher, Solution]:
        """Return the search and its tree. An earlier search that was cut short goes on, if it is given any time."""
        searcher, solution = self._solved or (Searcher(self.problem, limits), None)
        searcher.limits = limits
        if solution is None or (not solution.optimal and limits.seconds):
            solution = find_best_tree(searcher)
        self._solved = searcher, solution
        return self._solved


class Position:
    """The rows that agree with the answers so far. Games that reach a position the same way share it.

    `is_in_a_tree` is false after a yes or no about some values, which leaves rows that no tree of the oracle's meets.
    """

    def __init__(self, game: Game, rows: Rows, is_in_a_tree: bool = True) -> None:
        self.game, self.rows, self.is_in_a_tree = game, rows, is_in_a_tree
        self._children: dict[Question, dict[int, Position]] = {}

    @property
    def items(self) -> list[str]:
        return [self.game.table.items[row] for row in self.rows.tolist()]

    @cached_property
    def mass(self) -> float:
        return float(self.game.problem.weights_of(self.rows).sum())

    @property
    def probabilities(self) -> Floats:
        return self.game.problem.weights_of(self.rows) / self.mass

    @cached_property
    def entropy_bits(self) -> float:
        """The entropy of the row, or of the target column. With no prior, that is log2 of the number of rows."""
        target = self.game.problem.target
        shares = self.probabilities if target is None else np.bincount(target.codes[self.rows], self.probabilities)
        return 0.0 if np.count_nonzero(shares) == 1 else float(entropy_bits(shares))

    @cached_property
    def useful(self) -> tuple[str, ...]:
        """The attributes whose answer is still in doubt, or none once the target is known."""
        target = self.game.problem.target
        if len(self.rows) == 1 or (target is not None and not np.ptp(target.codes[self.rows])):
            return ()
        codes = self.game.codes[:, self.rows]
        return tuple(self.game.attributes[index] for index in (codes != codes[:, :1]).any(axis=1).nonzero()[0].tolist())

    @property
    def finished(self) -> bool:
        return not self.useful

    @cached_property
    def gains_bits(self) -> dict[str, float]:
        """What each useful attribute is expected to tell about the row, or about the target column."""
        target, shares, gains = self.game.problem.target, self.probabilities, {}
        for attribute in self.useful:
            answers = self.game.codes[self.game.index_of[attribute], self.rows].astype(np.int64)
            gain = entropy_bits(np.bincount(answers, shares))
            if target is not None:
                _, pairs = np.unique(answers * len(target.values) + target.codes[self.rows], return_inverse=True)
                gain += self.entropy_bits - entropy_bits(np.bincount(pairs, shares))
            gains[attribute] = float(gain)
        return gains

    def split(self, question: Question) -> dict[int, "Position"]:
        """Return the position that each answer leads to, by the answer's code."""
        if question not in self._children:
            codes = self.game.answer_codes(question, self.rows)
            order = codes.argsort(kind="stable")
            codes, rows, is_in_a_tree = codes[order], self.rows[order], self.is_in_a_tree and not question.values
            edges = [0, *((codes[1:] != codes[:-1]).nonzero()[0] + 1).tolist(), len(rows)]
            parts = {int(codes[a]): Position(self.game, rows[a:b], is_in_a_tree) for a, b in pairwise(edges)}
            self._children[question] = parts if len(parts) > 1 else dict.fromkeys(parts, self)
        return self._children[question]


class Play:
    """One game in progress. Every question counts, whatever its kind. `place` is where a log has the game."""

    def __init__(self, game: Game, row: int) -> None:
        self.game, self.row, self.place, self.cost = game, row, "", 0.0
        self.turns: list[GameTurn] = []
        self.positions = [game.opening]
        self.known: dict[str, str] = {}  # the values that the player has been told, by attribute
        self.contradicted: list[str] = []  # the questions to which a log has another answer
        self._asked: set[Question] = set()

    @property
    def position(self) -> Position:
        return self.positions[-1]

    @property
    def finished(self) -> bool:
        return self.position.finished

    def ask(self, question: str) -> GameTurn:
        """Answer a question, which is an attribute's name or asks about one in words."""
        return self.answer(question, self.game.reader.read(question, self.known))

    def answer(self, wording: str, question: Question | None) -> GameTurn:
        """Answer a question that has been read, or is None because it could not be."""
        before = after = self.position
        if question is None or question.attribute is None:
            turn = GameTurn(wording, None, None, "useless" if question or before.finished else "unknown", ())
        else:
            code = int(self.game.answer_codes(question, self.row))
            answers = ("no", "yes") if question.values else self.game.table.columns[question.attribute].values
            after = before if before.finished else before.split(question)[code]
            kind: Kind = "repeated" if question in self._asked else "useless" if after is before else "useful"
            turn = GameTurn(wording, question.attribute, answers[code], kind, question.values)
            self._asked.add(question)
            if not question.values or (code and len(question.values) == 1):
                self.known[question.attribute] = question.values[0] if question.values else answers[code]
        self.cost += self.game.cost_of(turn.attribute)
        self.turns.append(turn)
        self.positions.append(after)
        return turn
