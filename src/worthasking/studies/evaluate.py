"""Cross-validation: how many questions a table needs on cases that it has not seen, and how often it is right."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from worthasking.core.actions import checked_amount
from worthasking.core.information import Codes, Floats
from worthasking.core.machine import Machine, Turn
from worthasking.core.policies import POLICIES
from worthasking.core.situation import Settings
from worthasking.core.steps import Abstain, Commit
from worthasking.errors import InputError
from worthasking.plots import new_figure
from worthasking.sources.calibration import noisy_codes
from worthasking.sources.table_tasks import labelled_rows
from worthasking.tables import Table, TableSource
from worthasking.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINES = ("entropy", "fixed_order", "random", "ask_all", "never_ask")
_SWEPT_BITS_PER_TOKEN = (0.05, 0.03, 0.02, 0.01, 0.005, 0.0025, 0.001, 0.0004)
_CALIBRATION_BINS = 10
_RANDOM_ORDERS_PER_FOLD = 20


@dataclass(frozen=True)
class Score:
    """One policy's means over the held-out cases."""

    policy: str
    min_bits_per_token: float
    questions: float
    accuracy: float
    """Of the best guess, abstentions included."""
    accuracy_standard_error: float
    abstentions: float
    accuracy_when_committed: float | None
    calibration_error: float
    """The mean gap between confidence and accuracy, over ten equal bands of confidence."""


@dataclass(frozen=True)
class Evaluation:
    """`scores` has our policy first and then the baselines. `curve` has ours as λ varies, if that was asked for."""

    target: str
    cases: int
    folds: int
    columns: int
    scores: list[Score]
    curve: list[Score]

    def figure(self) -> "Figure":
        with new_figure() as figure:
            axes = figure.subplots()
            points = [(score.questions, 100 * score.accuracy) for score in self.curve]
            axes.plot(*zip(*points, strict=True), marker=".", color="C0", label="information, as λ varies")
            for score, marker in zip(self.scores, "*sD^Xv", strict=False):
                ours = score is self.scores[0]
                label = f"information, λ = {score.min_bits_per_token:g}" if ours else score.policy.replace("_", " ")
                axes.scatter(score.questions, 100 * score.accuracy, 160 if ours else 45, marker=marker, label=label)
            title = f"{self.target}: {self.cases:,} held-out cases"
            axes.set(xlabel="questions a case", ylabel="best guess right (%)", title=title)
            axes.grid(alpha=0.25)
            axes.legend(loc="lower right", frameon=True, framealpha=1)
        return figure


@dataclass(frozen=True)
class Fold:
    """Rows to learn from and to test on, and the code of each tested row's answer to each column."""

    learned: Codes
    tested: Codes
    answers: Mapping[str, Codes]


def evaluate(
    source: TableSource,
    target: str,
    *,
    folds: int = 5,
    most_cases: int = 1_000,
    noise: float = 0.0,
    min_bits_per_token: float = Settings.min_bits_per_token,
    baselines: Sequence[str] = BASELINES,
    with_curve: bool = False,
    seed: int = 0,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Question held-out rows with tasks built from the others. A share `noise` of answers is wrong, and declared."""
    table = Table.read(source, target=target)
    if table.is_item_column(target):
        raise InputError(f"{target!r} names the rows, so no other row could tell it. Choose a column of classes.")
    table = labelled_rows(table, target)
    truth = table.column(target)
    ours = ("information", checked_amount(min_bits_per_token, "min_bits_per_token"))
    shown = [ours, *((name, min_bits_per_token) for name in baselines)]
    swept = [("information", rate) for rate in sorted({*_SWEPT_BITS_PER_TOKEN, ours[1]}, reverse=True) if with_curve]
    results: dict[tuple[str, float], list[tuple[int, bool, bool, float]]] = {arm: [] for arm in (*shown, *swept)}
    cases, done = min(most_cases, len(table)), 0
    for number, fold in enumerate(split(table, truth.name, folds, most_cases, noise, seed)):
        task = Task.from_table(table.take(fold.learned), truth.name, noise=noise)
        variable = task.prior.variable(truth.name)
        true_codes = [variable.code(truth.values[code]) for code in truth.codes[fold.tested]]
        for (policy, rate), finished in results.items():
            orders = _RANDOM_ORDERS_PER_FOLD if policy == "random" else 1
            for order, group in enumerate(np.array_split(np.arange(len(fold.tested)), orders)):
                settings = Settings(rate, seed=(seed * folds + number) * orders + order)
                for case, questions, end in _play(
                    Machine(task, settings, POLICIES[policy]), table, fold, group.tolist()
                ):
                    is_right = variable.code(end.values[truth.name]) == true_codes[case]
                    finished.append((questions, is_right, isinstance(end, Commit), end.confidence))
                    progress(done := done + 1, cases * len(results))
    scores = {arm: _score(*arm, *np.array(finished).T) for arm, finished in results.items()}
    columns = len(table.columns) - 1
    return Evaluation(truth.name, cases, folds, columns, [scores[arm] for arm in shown], [scores[arm] for arm in swept])


def split(table: Table, target: str, folds: int, most_cases: int, noise: float, seed: int) -> Iterator[Fold]:
    """Deal the rows into folds that each have their share of every class."""
    if not 2 <= folds <= min(len(table), most_cases):
        raise InputError(f"Cannot make {folds} folds of {min(len(table), most_cases)} cases. Use from 2 to that many.")
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(table))
    fold_of_row = np.empty(len(table), dtype=np.intp)
    fold_of_row[shuffled[np.argsort(table.columns[target].codes[shuffled], kind="stable")]] = (
        np.arange(len(table)) % folds
    )
    chosen = shuffled[:most_cases]
    for fold in range(folds):
        tested = chosen[fold_of_row[chosen] == fold]
        columns = table.columns.items()
        answers = {name: noisy_codes(each.codes[tested], len(each.values), noise, rng) for name, each in columns}
        yield Fold(np.flatnonzero(fold_of_row != fold), tested, answers)


def calibration_error(confidences: Floats, right: Floats) -> float:
    bands = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bands, confidences - right)).sum() / len(right))


def _play(machine: Machine, table: Table, fold: Fold, cases: list[int]) -> Iterator[tuple[int, int, Commit | Abstain]]:
    """Yield each case with its number of questions and its end. Cases that have answered alike share each decision."""
    stack: list[tuple[int, Turn | None, dict[str, Any], list[int]]] = [(0, None, {}, cases)] if cases else []
    while stack:
        asked, turn, answers, cases = stack.pop()
        while machine.events and len(machine.events) >= asked:
            machine.undo()
        if turn:
            machine.record(turn, answers)
        move = machine.next()
        if not isinstance(move, Turn):
            yield from ((case, asked, move) for case in cases)
            continue
        (name,) = move.actions
        variable, alike = machine.problem.prior.variable(name), defaultdict(list)
        for case in cases:
            alike[variable.known_code(table.columns[name].values[fold.answers[name][case]])].append(case)
        stack += [(asked + 1, move, {name: variable.values[code]}, group) for code, group in alike.items()]


def _score(policy: str, rate: float, questions: Floats, right: Floats, committed: Floats, confidences: Floats) -> Score:
    return Score(
        policy=policy,
        min_bits_per_token=rate,
        questions=float(questions.mean()),
        accuracy=float(right.mean()),
        accuracy_standard_error=float(right.std(ddof=1) / np.sqrt(len(right))),
        abstentions=float(1 - committed.mean()),
        accuracy_when_committed=float(right[committed > 0].mean()) if committed.any() else None,
        calibration_error=calibration_error(confidences, right),
    )
