"""Cross-validation of a table: how many questions it needs on cases that it has not seen, and how often it is right.

Each fold's rows are questioned by a task built from the other folds. Our policy stops by its own rule. A baseline has
no such rule, so its whole path through each case is recorded, and it then stops at the one level of confidence that
makes it spend as much in all as ours did.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from importlib.util import find_spec
from typing import Any

import numpy as np

from worthasking.core.actions import QUESTION_TOKENS, checked_amount
from worthasking.core.belief import Contradiction
from worthasking.core.decisions import abstention_cost, tempered
from worthasking.core.information import Codes, Floats
from worthasking.core.machine import Machine
from worthasking.core.policies import Policy, most_entropy_per_cost, most_gain_per_cost
from worthasking.core.situation import Settings
from worthasking.core.steps import Commit
from worthasking.errors import InputError
from worthasking.oqa import load_table
from worthasking.runs.run import RESULT_FORMAT
from worthasking.sources.binning import clip_infinities
from worthasking.sources.calibration import noisy_codes, simulate_cases, stratified_folds
from worthasking.sources.table_tasks import check_pricing, labelled_rows, target_variable
from worthasking.tables import Column, Table, TableSource
from worthasking.task import Task

_RESULT_VERSION = 2
_SWEPT_BITS_PER_TOKEN = (0.05, 0.03, 0.02, 0.01, 0.005, 0.0025, 0.001, 0.0004)
_SWEPT_CONFIDENCES = (0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
_CALIBRATION_BINS = 10
_DEFAULT_CASES, _MIN_CASES = 1_000, 100
# A baseline may put every column to a case, and each answer costs a pass over the rows and this much beside.
_ROWS_PER_STEP, _MAX_ROWS_PASSED = 20_000, 1_000_000_000
_TREE_LEAF_SIZES = (1, 2, 5, 10, 20, 50)
_MAX_ROWS_CROSS_VALIDATED = 10_000  # past this, one split is enough to tune the tree on
_MAX_TREE_VALUES, _MAX_TREE_CELLS = 50, 5_000_000

# Where one case stands after some questions. A path holds one such record for the start and one for each answer.
_STANDING = np.dtype([("questions", int), ("cost", float), ("guess", int), ("confidence", float), ("commits", bool)])
_Standings = np.ndarray[Any, np.dtype[np.void]]


@dataclass(frozen=True)
class PolicyScore:
    """One policy's means over the held-out cases.

    cost: of the questions. `total_cost` adds mistakes and abstentions, where they are priced.
    accuracy: of the best guess, abstentions included. `balanced_accuracy` is the mean of the classes' recalls.
    calibration_error: the mean gap between confidence and accuracy, over ten equal bands of confidence.
    wins, losses: the cases in which only our best guess was right, and in which only this policy's was.
    """

    policy: str
    min_bits_per_token: float
    questions: float
    cost: float
    accuracy: float
    accuracy_standard_error: float
    balanced_accuracy: float
    abstentions: float
    accuracy_when_committed: float | None
    calibration_error: float
    total_cost: float | None
    wins: int
    losses: int


@dataclass(frozen=True)
class ClassScore:
    """What became of the held-out cases of one class: `right`, `wrong` and `abstained` add up to `cases`.

    recall: of the best guess, abstentions included.
    precision: the share of the commits to this class that were right.
    """

    name: str
    cases: int
    right: int
    wrong: int
    abstained: int
    recall: float
    precision: float | None
    most_mistaken_for: str | None


@dataclass(frozen=True)
class Coverage:
    """The share of cases that are answered at some `min_confidence`, and how many of those answers are right."""

    min_confidence: float
    coverage: float
    accuracy: float | None


@dataclass(frozen=True)
class Evaluation:
    """The result of `evaluate`. `scores` has our policy first; `classes` and `coverage` are ours alone.

    curve: ours as λ varies, if that was asked for. `baseline_curves` has each baseline at other spends.
    notes: for each column with several spellings of a value, what was merged and what was kept apart.
    """

    target: str
    cases: int
    folds: int
    columns: int
    settings: dict[str, Any]
    notes: dict[str, str]
    scores: list[PolicyScore]
    classes: list[ClassScore]
    coverage: list[Coverage]
    curve: list[PolicyScore]
    baseline_curves: list[PolicyScore]

    def to_dict(self) -> dict[str, Any]:
        """Return what `evaluate --json` prints, and what `worthasking report` draws a page from."""
        heading = {"format": RESULT_FORMAT, "version": _RESULT_VERSION, "kind": "evaluation"}
        return {**heading, **asdict(self.scores[0]), **asdict(self)}


def evaluate(
    table: TableSource,
    target: str,
    *,
    min_confidence: float | None = None,
    min_bits_per_token: float = Settings.min_bits_per_token,
    costs: float | Mapping[str, float] = QUESTION_TOKENS,
    if_wrong: float | None = None,
    abstain_cost: float | None = None,
    noise: float = 0.0,
    ignore: Collection[str] = (),
    folds: int = 5,
    cases: int | None = None,
    seed: int = 0,
    baselines: bool = True,
    with_curve: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Evaluation:
    """Question held-out rows with tasks built from the others, and score the answers beside the baselines.

    min_confidence, min_bits_per_token: as for `Inquiry`. costs, if_wrong, abstain_cost, ignore: as for `from_table`.
    noise: the share of answers that are made wrong. The task is told of it.
    cases: test at most this many rows. By default 1,000, and down to 100 on a large or wide table.
    with_curve: also run our policy at other values of λ.
    """
    check_pricing(min_confidence, if_wrong, abstain_cost)
    threshold = checked_amount(
        Settings.min_confidence if min_confidence is None else min_confidence, "min_confidence", most=1
    )
    settings = Settings(checked_amount(min_bits_per_token, "min_bits_per_token"), threshold)
    rows, truth = _with_classes(load_table(table, target=target, ignore=ignore), target)
    rates = sorted({*_SWEPT_BITS_PER_TOKEN, min_bits_per_token}, reverse=True) if with_curve else []
    pricing: dict[str, Any] = {"noise": noise, "costs": costs, "if_wrong": if_wrong, "abstain_cost": abstain_cost}
    rng, tested = np.random.default_rng(seed), []
    ends, paths = defaultdict[str, list[_Standings]](list), defaultdict[str, list[_Standings]](list)
    for number, (learned, held_out) in enumerate(_split(truth.codes, folds, _case_count(rows, cases), rng)):
        progress(number, folds)
        training = rows.take(learned)
        fold = _Fold(Task.from_table(training, truth.name, **pricing), training, rows.take(held_out), noise, rng)
        tested.append(held_out)
        ends["ours"].append(fold.endings(fold.task, settings))
        for rate in rates:
            ends[f"{rate}"].append(fold.endings(replace(fold.task, if_wrong=None), Settings(rate)))
        for name, each in fold.baseline_paths(2 * ends["ours"][-1]["cost"].max()).items() if baselines else ():
            paths[name] += each

    if if_wrong:  # it commits where the expected cost of a mistake is no more than that of abstaining
        abstain_cost = abstention_cost(fold.task, fold.task.loss)
        threshold = max(1 - abstain_cost / if_wrong, 0)
    ours, classes = np.concatenate(ends["ours"]), truth.codes[np.concatenate(tested)]
    judge = _Judge(classes, ours["guess"] == classes, min_bits_per_token, threshold, if_wrong, abstain_cost)
    scores, baseline_curves = judge.baseline_scores(paths, ours["cost"].mean())
    abstain_cost = None if abstain_cost == np.inf else abstain_cost  # it never abstains, and JSON has no infinity
    return Evaluation(
        target=truth.name,
        cases=len(ours),
        folds=folds,
        columns=len(rows.columns) - 1,
        settings={**pricing, "abstain_cost": abstain_cost, "min_confidence": threshold, "seed": seed},
        notes=dict(fold.task.notes),
        scores=[judge.score("information", ours), *scores],
        classes=list(judge.class_scores(ours, truth)),
        coverage=[judge.coverage(ours, each) for each in sorted({*_SWEPT_CONFIDENCES, threshold})],
        curve=[
            replace(judge.score("information", np.concatenate(ends[f"{each}"])), min_bits_per_token=each)
            for each in rates
        ],
        baseline_curves=baseline_curves,
    )


def _with_classes(table: Table, target: str) -> tuple[Table, Column]:
    """Return the rows that have a target, and its classes. A measurement is cut once, into the same ranges for all."""
    if not table.is_item_column(target):
        table = labelled_rows(table, target)
        variable, codes = target_variable(table.column(target))
        truth = Column(variable.name, tuple(variable.values), codes, note=table.column(target).note)
        if variable.size < len(table):
            return Table({**table.columns, truth.name: truth}.values(), table.items, table.item_column), truth
    raise InputError(f"{target!r} names the rows, so no other row could tell it. Choose a column of classes.")


def _case_count(table: Table, wanted: int | None) -> int:
    affordable = _MAX_ROWS_PASSED // (len(table.columns) * (len(table) + _ROWS_PER_STEP))
    return min(len(table), max(min(affordable, _DEFAULT_CASES), _MIN_CASES) if wanted is None else wanted)


def _split(classes: Codes, folds: int, cases: int, rng: np.random.Generator) -> Iterator[tuple[Codes, Codes]]:
    """Yield the rows to learn from and the rows to test, in folds that each have their share of every class."""
    if not 2 <= folds <= cases:
        raise InputError(f"Cannot make {folds} folds of {cases} cases. Use from 2 to that many.")
    shuffled = rng.permutation(len(classes))
    fold_of_row, chosen = stratified_folds(classes, shuffled, folds), shuffled[:cases]
    for fold in np.unique(fold_of_row[chosen]):
        yield np.flatnonzero(fold_of_row != fold), chosen[fold_of_row[chosen] == fold]


class _Fold:
    """A task, and the answers that the held-out rows give to it."""

    def __init__(self, task: Task, training: Table, held_out: Table, noise: float, rng: np.random.Generator) -> None:
        (target,) = task.target_names
        self.task, self._rng, self._truth, self._cases = task, rng, training.columns[target], range(len(held_out))
        self._columns = [training.columns[action.name] for action in task.actions]
        self._cells = [
            noisy_codes(held_out.columns[each.name].codes, len(each.values), noise, rng) for each in self._columns
        ]
        self._answers = {
            each.name: self._as_listed(each, cells) for each, cells in zip(self._columns, self._cells, strict=True)
        }
        self._class_code = {name: code for code, name in enumerate(self._truth.values)}
        self._classes = np.array([self._class_code[name] for name in task.prior.variable(target).values])

    def _as_listed(self, column: Column, cells: Codes) -> list[Any]:
        """Return cells as the task lists them, with `None` for "don't know"."""
        variable = self.task.prior.variable(column.name)
        listed = {cell: variable.value(variable.known_code(column.values[cell])) for cell in set(cells.tolist())}
        return [None if listed[cell] in variable.unrecorded else listed[cell] for cell in cells.tolist()]

    def _inquiries(self, task: Task, settings: Settings, policy: Policy) -> Iterator[tuple[list[int], Any, list[int]]]:
        """Yield each group of cases that answer alike, how their inquiry ends, and the actions that it took."""
        machine = Machine(task, settings, policy)
        for cases, end in simulate_cases(machine, self._answers, self._cases):
            yield cases, end, [task.menu.index(name) for event in machine.events for name in event.readings]

    def endings(self, task: Task, settings: Settings) -> _Standings:
        """Return where our policy ends in each case."""
        endings = np.zeros(len(self._cases), _STANDING)
        for cases, end, actions in self._inquiries(task, settings, most_gain_per_cost):
            guess, cost = self._class_code[end.values[self._truth.name]], task.menu.schedules[actions, 0].sum()
            endings[cases] = len(actions), cost, guess, end.confidence, isinstance(end, Commit)
        return endings

    def baseline_paths(self, max_cost: float) -> dict[str, list[_Standings]]:
        """Return each baseline's path through each case. The entropy rule is slow, so it stops at `max_cost`."""
        by_entropy: dict[int, list[int]] = {}
        for cases, _, actions in self._inquiries(self.task, Settings(0, budget=max_cost), most_entropy_per_cost):
            by_entropy |= dict.fromkeys(cases, actions)
        columns = range(len(self._columns))
        paths = {"decision_tree": list(self._tree_paths())} if find_spec("sklearn") else {}
        return paths | {
            "entropy": [self._bayes_path(case, by_entropy[case]) for case in self._cases],
            "fixed_order": [self._bayes_path(case, list(columns)) for case in self._cases],
            "random": [self._bayes_path(case, self._rng.permutation(columns).tolist()) for case in self._cases],
        }

    def _bayes_path(self, case: int, actions: list[int]) -> _Standings:
        """Return the path of asking in a given order, with the same model and calibration as ours."""
        (factor,) = self.task.prior.factors
        masses = [factor.marginal(self._truth.name)]
        for action in actions:
            likelihood = self.task.menu.probes[action][0].likelihood
            if (answer := self._answers[likelihood.answer_name][case]) is not None:
                with suppress(Contradiction):
                    factor = likelihood.posterior(factor, likelihood.answer(factor.hypotheses).known_code(answer))
            masses.append(factor.marginal(self._truth.name))
        return self._path(actions, tempered(np.array(masses), masses[0], self.task.temperature), self._classes)

    def _tree_paths(self) -> Iterator[_Standings]:
        """Yield the paths of scikit-learn's tree, whose leaf size is tuned on the training rows."""
        from sklearn.tree import DecisionTreeClassifier

        # A numeric column is one feature, and any other has one for each of its commonest values.
        commonest = [np.argsort(-np.bincount(each.codes), kind="stable")[:_MAX_TREE_VALUES] for each in self._columns]
        widths = [
            len(values) if each.numbers is None else 1 for each, values in zip(self._columns, commonest, strict=True)
        ]
        rows = self._rng.permutation(len(self._truth.codes))[: max(_MAX_TREE_CELLS // sum(widths), _DEFAULT_CASES)]
        training = _features(self._columns, [each.codes[rows] for each in self._columns], commonest)
        answers, classes = _features(self._columns, self._cells, commonest), self._truth.codes[rows]
        thirds_tried = 1 if len(rows) > _MAX_ROWS_CROSS_VALIDATED else 3 * (len(rows) > 2)

        def fitted(leaf_size: int, part: Any) -> Any:
            tree = DecisionTreeClassifier(criterion="entropy", min_samples_leaf=leaf_size, random_state=0)
            return tree.fit(training[part], classes[part])

        def right_when_left_out(leaf_size: int) -> int:
            parts = (np.arange(len(rows)) % 3 == third for third in range(thirds_tried))
            return sum((fitted(leaf_size, ~part).predict(training[part]) == classes[part]).sum() for part in parts)

        tree = fitted(max(_TREE_LEAF_SIZES, key=right_when_left_out), slice(None))
        column_of_node = np.repeat(range(len(widths)), widths)[tree.tree_.feature.clip(0)]
        for visited in tree.decision_path(answers):
            *tests, leaf = np.sort(visited.indices)
            first_test = {column_of_node[node]: node for node in reversed(tests)}  # a column is asked for once
            nodes = sorted(first_test.values())
            yield self._path(column_of_node[nodes].tolist(), tree.tree_.value[[*nodes, leaf], 0], tree.classes_)

    def _path(self, actions: list[int], probabilities: Floats, classes: Codes) -> _Standings:
        path = np.zeros(len(probabilities), _STANDING)
        path["questions"], path["cost"][1:] = range(len(path)), self.task.menu.schedules[actions, 0].cumsum()
        path["guess"], path["confidence"] = classes[probabilities.argmax(axis=1)], probabilities.max(axis=1)
        return path


def _features(columns: list[Column], cells: list[Codes], commonest: list[Codes]) -> Floats:
    blocks = []
    for column, codes, values in zip(columns, cells, commonest, strict=True):
        if column.numbers is None:
            blocks.append(codes[:, None] == values)
        else:
            blocks.append(clip_infinities(column.numbers)[codes, None].clip(-1e30, 1e30))
    return np.hstack(blocks, dtype=np.float32)


def stop_at_cost(paths: list[_Standings], mean_cost: float) -> _Standings:
    """Return where each path ends if all stop at one level of confidence, the highest that `mean_cost` pays for.

    A step is taken while the case has never been that sure, so steps are bought in order of the confidence before them.
    """
    steps = np.concatenate([path["questions"][1:] for path in paths])
    surest_before = np.concatenate([np.maximum.accumulate(path["confidence"][:-1]) for path in paths])
    order = np.lexsort((steps, surest_before.round(9)))
    spent = np.concatenate([np.diff(path["cost"]) for path in paths])[order].cumsum()
    case_of_step = np.repeat(range(len(paths)), [len(path) - 1 for path in paths])
    taken = np.bincount(case_of_step[order[spent <= mean_cost * len(paths) * (1 + 1e-9)]], minlength=len(paths))
    return np.array([path[count] for path, count in zip(paths, taken, strict=True)])


def calibration_error(confidences: Floats, right: Floats) -> float:
    bands = np.minimum(confidences * _CALIBRATION_BINS, _CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bands, confidences - right)).sum() / len(right))


@dataclass(frozen=True)
class _Judge:
    """Scores endings against the true class of each case."""

    truth: Codes
    ours_right: Any
    min_bits_per_token: float
    min_confidence: float
    if_wrong: float | None
    abstain_cost: float | None

    def score(self, policy: str, ends: _Standings) -> PolicyScore:
        right, commits, cost = ends["guess"] == self.truth, ends["commits"], float(ends["cost"].mean())
        total_cost = None
        if self.if_wrong is not None and self.abstain_cost is not None:
            total_cost = cost + float(np.where(commits, self.if_wrong * ~right, self.abstain_cost).mean())
        return PolicyScore(
            policy=policy,
            min_bits_per_token=self.min_bits_per_token,
            questions=float(ends["questions"].mean()),
            cost=cost,
            accuracy=float(right.mean()),
            accuracy_standard_error=float(right.std(ddof=1) / np.sqrt(len(right))),
            balanced_accuracy=float(np.mean([right[self.truth == each].mean() for each in np.unique(self.truth)])),
            abstentions=float(1 - commits.mean()),
            accuracy_when_committed=_share(right[commits]),
            calibration_error=calibration_error(ends["confidence"], right),
            total_cost=total_cost,
            wins=int((self.ours_right & ~right).sum()),
            losses=int((right & ~self.ours_right).sum()),
        )

    def baseline_scores(
        self, paths: Mapping[str, list[_Standings]], our_cost: float
    ) -> tuple[list[PolicyScore], list[PolicyScore]]:
        """Return the baselines' scores at our mean cost, then the extremes; and their curves, up to twice ours."""

        def at(policy: str, ends: _Standings) -> PolicyScore:
            ends["commits"] = ends["confidence"] >= self.min_confidence
            return self.score(policy, ends)

        def spending(shares: Iterable[float]) -> list[PolicyScore]:
            return [at(name, stop_at_cost(each, share * our_cost)) for name, each in paths.items() for share in shares]

        unmatched = [("whole_tree", "decision_tree", -1), ("ask_all", "fixed_order", -1), ("never_ask", "random", 0)]
        others = [at(name, np.array([path[end] for path in paths[of]])) for name, of, end in unmatched if of in paths]
        return spending([1]) + others, spending(np.linspace(0, 2, 13).tolist())

    def class_scores(self, ends: _Standings, truth: Column) -> Iterator[ClassScore]:
        is_right, commits = ends["guess"] == self.truth, ends["commits"]
        for code in np.unique(self.truth):
            members = self.truth == code
            mistakes = np.bincount(ends["guess"][members & ~is_right])
            yield ClassScore(
                name=truth.values[code],
                cases=int(members.sum()),
                right=int((members & commits & is_right).sum()),
                wrong=int((members & commits & ~is_right).sum()),
                abstained=int((members & ~commits).sum()),
                recall=float(is_right[members].mean()),
                precision=_share(is_right[commits & (ends["guess"] == code)]),
                most_mistaken_for=truth.values[int(mistakes.argmax())] if len(mistakes) else None,
            )

    def coverage(self, ends: _Standings, min_confidence: float) -> Coverage:
        commits = ends["commits"] if min_confidence == self.min_confidence else ends["confidence"] >= min_confidence
        return Coverage(min_confidence, float(commits.mean()), _share((ends["guess"] == self.truth)[commits]))


def _share(flags: Any) -> float | None:
    return float(flags.mean()) if len(flags) else None
