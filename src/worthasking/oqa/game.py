"""The game of optimal question asking: a hidden row, and true answers to questions about its attributes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from worthasking.core.information import entropy_bits
from worthasking.errors import InputError
from worthasking.oqa.limits import SearchLimits
from worthasking.oqa.oracle import Searcher, find_best_tree
from worthasking.oqa.problem import Prior, Rows, TableProblem
from worthasking.oqa.questions import QuestionReader
from worthasking.oqa.solution import Solution
from worthasking.tables import TableSource

Kind = Literal["useful", "useless", "repeated", "unknown"]

MAX_GAMES = 1_000_000


class GameTurn(NamedTuple):
    """One question as it was put, and what came of it. An unknown question has no attribute and no answer."""

    question: str
    attribute: str | None
    answer: str | None
    kind: Kind


@dataclass(frozen=True)
class GameTranscript:
    """A game as played. `row` is the target's index, which matters only where items share a name."""

    target: str
    questions: tuple[str, ...]
    row: int | None = None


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
        self.reader = QuestionReader(self.attributes)
        self._solved: tuple[Searcher, Solution] | None = None

    def cost_of(self, attribute: str | None) -> float:
        return 1.0 if attribute is None else self.problem.cost_of(self.index_of[attribute])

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
    """The rows that agree with the answers so far. Games that reach a position the same way share it."""

    def __init__(self, game: Game, rows: Rows) -> None:
        self.game, self.rows = game, rows
        self._children: dict[str, dict[int, Position]] = {}

    @property
    def items(self) -> list[str]:
        return [self.game.table.items[row] for row in self.rows.tolist()]

    @cached_property
    def mass(self) -> float:
        return float(self.game.problem.weights_of(self.rows).sum())

    @property
    def probabilities(self) -> NDArray[np.float64]:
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

    def split(self, attribute: str) -> dict[int, "Position"]:
        """Return the position that each answer leads to, by the answer's code."""
        if attribute not in self._children:
            codes = self.game.codes[self.game.index_of[attribute], self.rows]
            order = codes.argsort(kind="stable")
            codes, rows = codes[order], self.rows[order]
            edges = [0, *((codes[1:] != codes[:-1]).nonzero()[0] + 1).tolist(), len(rows)]
            parts = {int(codes[start]): Position(self.game, rows[start:end]) for start, end in pairwise(edges)}
            self._children[attribute] = parts if len(parts) > 1 else dict.fromkeys(parts, self)
        return self._children[attribute]


class Play:
    """One game in progress. Every question counts, whatever its kind."""

    def __init__(self, game: Game, row: int) -> None:
        self.game, self.row, self.position = game, row, game.opening
        self.turns: list[GameTurn] = []
        self._asked: set[str] = set()

    @property
    def finished(self) -> bool:
        return self.position.finished

    def ask(self, question: str) -> GameTurn:
        """Answer a question, which is an attribute's name or asks about one in words."""
        attribute = self.game.reader.read(question, self._asked)
        if attribute is None:
            turn = GameTurn(question, None, None, "unknown")
        else:
            column = self.game.problem.attributes[self.game.index_of[attribute]]
            code, before = int(column.codes[self.row]), self.position
            self.position = before if before.finished else before.split(attribute)[code]
            kind: Kind = "repeated" if attribute in self._asked else "useless" if self.position is before else "useful"
            turn = GameTurn(question, attribute, column.values[code], kind)
            self._asked.add(attribute)
        self.turns.append(turn)
        return turn

    def transcript(self) -> GameTranscript:
        return GameTranscript(self.game.table.items[self.row], tuple(turn.question for turn in self.turns), self.row)
