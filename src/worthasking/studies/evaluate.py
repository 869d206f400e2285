"""Cross-validation: how many questions a table needs on cases that it has not seen, and how often it is right."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from worthasking.core.actions import checked_amount
from worthasking.core.information import Codes, Floats
from worthasking.core.machine import Machine
from worthasking.core.policies import POLICIES, Choice
from worthasking.core.situation import Settings, Situation
from worthasking.core.steps import Commit
from worthasking.errors import InputError
from worthasking.reports.figures import new_figure
from worthasking.sources.calibration import noisy_codes, simulate_cases, stratified_folds
from worthasking.sources.table_tasks import labelled_rows
from worthasking.tables import Column, Table, TableSource
from worthasking.task import Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

BASELINES = ("entropy", "fixed_order", "random", "ask_all", "never_ask")
_SWEPT_BITS_PER_TOKEN = (0.05, 0.03, 0.02, 0.01, 0.005, 0.0025, 0.001, 0.0004)
_CALIBRATION_BINS = 10
_RANDOM_ORDERS_PER_FOLD = 20
_USUAL_CASES, _MIN_CASES = 1_000, 100
# A baseline may put every column to a case, and each answer costs a pass over the rows and this much beside.
_ROWS_PER_STEP, _MAX_ROWS_PASSED = 20_000, 1_000_000_000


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


@dataclass(frozen=True)
class Split:
    """How rows are held out.

    cases: test at most this many rows. By default 1,000, and down to 100 on a large or wide table.
    noise: the share of answers that are made wrong. The task is told of it.
    """

    folds: int = 5
    cases: int | None = None
    noise: float = 0.0
    seed: int = 0

    def cases_in(self, table: Table) -> int:
        affordable = _MAX_ROWS_PASSED // (len(table.columns) * (len(table) + _ROWS_PER_STEP))
        return min(len(table), self.cases or max(min(affordable, _USUAL_CASES), _MIN_CASES))

    def folds_of(self, table: Table, target: str) -> Iterator[Fold]:
        """Deal the rows into folds that each have their share of every class."""
        cases, rng = self.cases_in(table), np.random.default_rng(self.seed)
        if not 2 <= self.folds <= cases:
            raise InputError(f"Cannot make {self.folds} folds of {cases} cases. Use from 2 to that many.")
        shuffled = rng.permutation(len(table))
        fold_of_row, chosen = stratified_folds(table.columns[target].codes, shuffled, self.folds), shuffled[:cases]
        for fold in range(self.folds):
            tested = chosen[fold_of_row[chosen] == fold]
            answers = {
                name: noisy_codes(column.codes[tested], len(column.values), self.noise, rng)
                for name, column in table.columns.items()
            }
            yield Fold(np.flatnonzero(fold_of_row != fold), tested, answers)


class _Arm(NamedTuple):
    policy: str
    min_bits_per_token: float


class _Result(NamedTuple):
    questions: int
    is_right: bool
    committed: bool
    confidence: float


def evaluate(
    source: TableSource,
    target: str,
    split: Split = Split(),
    *,
    min_bits_per_token: float = Settings.min_bits_per_token,
    baselines: Sequence[str] = BASELINES,
    with_curve: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Question held-out rows with tasks built from the others."""
    table = Table.read(source, target=target)
    if table.is_item_column(target):
        raise InputError(f"{target!r} names the rows, so no other row could tell it. Choose a column of classes.")
    table = labelled_rows(table, target)
    truth, rate = table.column(target), checked_amount(min_bits_per_token, "min_bits_per_token")
    shown = [_Arm(policy, rate) for policy in ("information", *baselines)]
    swept = [_Arm("information", each) for each in sorted({*_SWEPT_BITS_PER_TOKEN, rate}, reverse=True) if with_curve]
    results: dict[_Arm, list[_Result]] = {arm: [] for arm in (*shown, *swept)}
    cases, done = split.cases_in(table), 0
    for number, fold in enumerate(split.folds_of(table, truth.name)):
        task = Task.from_table(table.take(fold.learned), truth.name, noise=split.noise)
        answers = {name: _as_listed(task, table.columns[name], codes) for name, codes in fold.answers.items()}
        answers[truth.name] = _as_listed(task, truth, truth.codes[fold.tested])
        for arm, finished in results.items():
            for result in _question(task, arm, answers, split.seed * split.folds + number):
                finished.append(result)
                progress(done := done + 1, cases * len(results))
    scores = {arm: _score(arm, finished) for arm, finished in results.items()}
    ours, curve = [scores[arm] for arm in shown], [scores[arm] for arm in swept]
    return Evaluation(truth.name, cases, split.folds, len(table.columns) - 1, ours, curve)


def calibration_error(confidences: Floats, right: Floats) -> float:
    bands = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bands, confidences - right)).sum() / len(right))


def _as_listed(task: Task, column: Column, codes: Codes) -> list[Any]:
    """Return cells as the task lists them, and `None` for a class that it has never seen."""
    variable = task.prior.variable(column.name)
    listed = {code: variable.code(column.values[code]) for code in set(codes.tolist())}
    return [None if (known := listed[code]) is None else variable.values[known] for code in codes.tolist()]


def _all_at_once(situation: Situation) -> Choice | None:
    """`ask_all` ends the same whatever the order, and one turn is much less work."""
    return Choice(tuple(situation.available.tolist())) if len(situation.available) else None


def _question(task: Task, arm: _Arm, answers: Mapping[str, list[Any]], seed: int) -> Iterator[_Result]:
    (target,) = task.target_names
    policy = _all_at_once if arm.policy == "ask_all" else POLICIES[arm.policy]
    orders = _RANDOM_ORDERS_PER_FOLD if arm.policy == "random" else 1
    for order in range(orders):
        machine = Machine(task, Settings(arm.min_bits_per_token, seed=seed * orders + order), policy)
        for cases, end in simulate_cases(machine, answers, range(order, len(answers[target]), orders)):
            questions = sum(len(event.readings) for event in machine.events)
            for case in cases:
                is_right = end.values[target] == answers[target][case]
                yield _Result(questions, is_right, isinstance(end, Commit), end.confidence)


def _score(arm: _Arm, results: list[_Result]) -> Score:
    questions, right, committed, confidences = np.array(results).T
    return Score(
        policy=arm.policy,
        min_bits_per_token=arm.min_bits_per_token,
        questions=float(questions.mean()),
        accuracy=float(right.mean()),
        accuracy_standard_error=float(right.std(ddof=1) / np.sqrt(len(right))),
        abstentions=float(1 - committed.mean()),
        accuracy_when_committed=float(right[committed > 0].mean()) if committed.any() else None,
        calibration_error=calibration_error(confidences, right),
    )
