"""Fitting a table's model on inquiries into its own rows, so that its confidence means what it says.

Rows are left out a fold at a time, and questioned as new cases by a task built from the rest. `evaluate` does the same
with `stratified_folds`, `noisy_codes` and `simulate_cases`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthasking.core.actions import QUESTION_TOKENS
from worthasking.core.belief import Factor
from worthasking.core.decisions import tempered
from worthasking.core.gains import Scorer
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Codes, Floats
from worthasking.core.likelihoods import NoisyValue
from worthasking.core.machine import Machine, Turn
from worthasking.core.policies import most_gain_per_cost
from worthasking.core.problem import Problem
from worthasking.core.situation import Settings
from worthasking.core.steps import Abstain, Commit

MIN_CASES = 30
DEFAULT_ROW_SHARE = 0.8
"""How much a new case takes after one stored row, rather than after that row's class."""

_LOOSE_ROW_SHARE = 0.2
_STANDARD_ERRORS_TO_LOOSEN = 1.5
_BITS_PER_QUESTION = Settings.min_bits_per_token * QUESTION_TOKENS
_INQUIRIES = 300
_MIN_FOLDS = 10
_MAX_ROWS = 5_000
_MAX_CELLS = 120_000
_MAX_COLUMNS = 300
_MAX_CLASSES = 60
# Work is counted, not timed, so that the fit is the same on every machine. A step counts its cells, and this overhead.
_STEP_OVERHEAD_CELLS = 60_000
_STEPS_PER_ENDING = 3
_MAX_WORK_CELLS = 400_000_000
_TEMPERATURES = np.exp2(np.linspace(-2, 6, 65))
_LOG2_TEMPERATURE_SPREAD = 2.0

TaskFields = Callable[[Hypotheses, float], dict[str, Any]]
"""From some rows and columns of the table and a row share, to the fields of their task."""


@dataclass(frozen=True)
class _HeldOutCase:
    path: Floats
    """The probability of each class at the start, and after each answer."""
    truth: int


def calibrate(
    hypotheses: Hypotheses, target: str, fields: TaskFields, noise: Mapping[str, float]
) -> tuple[float, float]:
    """Return the row share and temperature under which inquiries into rows left out best predict their class.

    A table with few cases to leave out reads as a list of rules rather than a sample, and is not fitted.
    """
    sample = _sample(hypotheses, target)
    if (np.bincount(sample.codes[target])[sample.codes[target]] > 1).sum() < MIN_CASES:
        return DEFAULT_ROW_SHARE, 1.0
    usual, loose = _held_out_cases(sample, target, fields, noise)
    (usual_temperature, usual_bits), (loose_temperature, loose_bits) = _fit_temperature(usual), _fit_temperature(loose)
    saved = usual_bits - loose_bits
    if saved.mean() > max(_STANDARD_ERRORS_TO_LOOSEN * saved.std() / np.sqrt(len(saved)), _BITS_PER_QUESTION):
        return _LOOSE_ROW_SHARE, loose_temperature
    return DEFAULT_ROW_SHARE, usual_temperature


def _sample(hypotheses: Hypotheses, target: str) -> Hypotheses:
    """Return few enough rows to fit on quickly, from few enough classes that each keeps several."""
    rng, classes = np.random.default_rng(0), hypotheses.codes[target]
    most_rows = min(_MAX_ROWS, _MAX_CELLS // min(len(hypotheses.codes), _MAX_COLUMNS))
    if len(classes) <= most_rows:
        return hypotheses
    class_count = hypotheses.variables[target].size
    kept_classes = max(_MAX_CLASSES, class_count * most_rows // len(classes))
    rows = np.flatnonzero((rng.permutation(class_count) < kept_classes)[classes])
    return hypotheses.take(rng.choice(rows, min(most_rows, len(rows)), replace=False), hypotheses.codes)


def _held_out_cases(
    sample: Hypotheses, target: str, task_fields: TaskFields, noise: Mapping[str, float]
) -> list[list[_HeldOutCase]]:
    """Question one fold after another, under each row share, with a task built from the rest of the rows."""
    row_shares: dict[float, list[_HeldOutCase]] = {DEFAULT_ROW_SHARE: [], _LOOSE_ROW_SHARE: []}
    classes, class_of_row = np.unique(sample.codes[target], return_inverse=True)
    work_left = _MAX_WORK_CELLS
    for rows, cases in _folds(class_of_row):
        learned = _most_informative_columns(sample.take(rows, sample.codes), target)
        answers = _answers(sample, cases, {name: noise[name] for name in learned.codes if name != target})
        for row_share, inquiries in row_shares.items():
            problem = Problem(**task_fields(learned, row_share))
            machine, paths = Machine(problem, Settings(), most_gain_per_cost), dict[int, Floats]()
            for group, _ in simulate_cases(machine, answers, range(len(cases))):
                factors = (state.situation.belief.factors[0] for state in machine.states)
                paths |= dict.fromkeys(group, np.array([factor.marginal(target)[classes] for factor in factors]))
            inquiries += [_HeldOutCase(paths[case], class_of_row[row]) for case, row in enumerate(cases)]
            steps = problem.menu.scorers[0].beliefs_scored + _STEPS_PER_ENDING * len(cases) + len(sample.codes) // 4
            work_left -= steps * (len(learned) * len(learned.codes) + _STEP_OVERHEAD_CELLS)
        if len(inquiries) >= (_INQUIRIES if work_left > 0 else MIN_CASES):
            break
    return list(row_shares.values())


def _most_informative_columns(learned: Hypotheses, target: str) -> Hypotheses:
    """Keep the columns that tell most about the target."""
    names = [name for name in learned.codes if name != target]
    if len(names) <= _MAX_COLUMNS:
        return learned
    gains = Scorer([NoisyValue(name) for name in names]).goal_gains(Factor.normalised(learned), (target,))
    kept = [names[index] for index in np.argsort(-gains, kind="stable")[:_MAX_COLUMNS]]
    return learned.take(np.arange(len(learned)), [target, *kept])


def _folds(classes: Codes) -> Iterator[tuple[Codes, Codes]]:
    """Yield the rows to learn from and the rows to question. The only row of a class is never questioned."""
    rng, folds = np.random.default_rng(0), max(_MIN_FOLDS, len(classes) // MIN_CASES)
    fold_of_row = stratified_folds(classes, rng.permutation(len(classes)), folds)
    fold_of_row[np.bincount(classes)[classes] == 1] = -1
    for fold in rng.permutation(folds):
        yield np.flatnonzero(fold_of_row != fold), np.flatnonzero(fold_of_row == fold)


def _answers(sample: Hypotheses, cases: Codes, noise: Mapping[str, float]) -> dict[str, list[Any]]:
    answers, rng = {}, np.random.default_rng(cases)
    for name, error_rate in noise.items():
        variable = sample.variables[name]
        codes = noisy_codes(sample.codes[name][cases], variable.size, error_rate, rng)
        answers[variable.name] = [variable.values[code] for code in codes.tolist()]
    return answers


def _fit_temperature(inquiries: list[_HeldOutCase]) -> tuple[float, Floats]:
    """Return the best temperature, and what each case then costs: its surprise at the truth, and its questions."""
    ends = _log_likelihoods(inquiries, slice(-1, None))
    best = _map_temperature_index(ends)
    if _TEMPERATURES[best] < 1:
        # An inquiry can end early, on "don't know" or a budget. So evidence is sharpened only as far as holds midway.
        midway = _map_temperature_index(_log_likelihoods(inquiries, slice(None)))
        best = min(max(best, midway), int(_TEMPERATURES.searchsorted(1)))
    questions = np.array([len(each.path) - 1 for each in inquiries])
    return float(_TEMPERATURES[best]), _BITS_PER_QUESTION * questions - ends[best] / np.log(2)


def _log_likelihoods(inquiries: list[_HeldOutCase], steps: slice) -> Floats:
    """Return the log probability of the truth at some steps of each inquiry, a row for each temperature."""
    lengths = [len(each.path[steps]) for each in inquiries]
    posteriors = np.concatenate([each.path[steps] for each in inquiries])
    priors = np.repeat([each.path[0] for each in inquiries], lengths, axis=0)
    truths = np.arange(len(priors)), np.repeat([each.truth for each in inquiries], lengths)
    return np.log(np.maximum([tempered(posteriors, priors, each)[truths] for each in _TEMPERATURES], 1e-6))


def _map_temperature_index(log_chances: Floats) -> int:
    """A log-normal prior around 1 steadies a fit on few cases."""
    return int((log_chances.sum(axis=1) - 0.5 * (np.log2(_TEMPERATURES) / _LOG2_TEMPERATURE_SPREAD) ** 2).argmax())


def simulate_cases(
    machine: Machine, answers: Mapping[str, Sequence[Any]], cases: Sequence[int]
) -> Iterator[tuple[list[int], Commit | Abstain]]:
    """Yield each end with the cases that reach it, while `machine` stands there.

    Case `i` answers `answers[name][i]`. Cases that have answered alike share each decision.
    """
    stack: list[tuple[int, Turn | None, tuple[Any, ...], list[int]]] = [(0, None, (), list(cases))] if cases else []
    while stack:
        turns, turn, values, group = stack.pop()
        while machine.events and len(machine.events) >= turns:
            machine.undo()
        if turn:
            machine.record(turn, dict(zip(turn.actions, values, strict=True)))
        move = machine.next()
        if not isinstance(move, Turn):
            yield group, move
            continue
        alike, columns = defaultdict(list), [answers[name] for name in move.actions]
        for case in group:
            alike[tuple(column[case] for column in columns)].append(case)
        stack += [(turns + 1, move, values, group) for values, group in alike.items()]


def noisy_codes(codes: Codes, size: int, error_rate: float, rng: np.random.Generator) -> Codes:
    """Return `codes` with each changed, with probability `error_rate`, for any other below `size`."""
    if size == 1 or not error_rate:
        return codes
    return (codes + rng.integers(1, size, len(codes)) * (rng.random(len(codes)) < error_rate)) % size


def stratified_folds(classes: Codes, order: Codes, folds: int) -> Codes:
    """Return the fold of each row, dealt in `order` so that every fold has its share of each class."""
    fold_of_row = np.empty(len(classes), dtype=np.intp)
    fold_of_row[order[np.argsort(classes[order], kind="stable")]] = np.arange(len(classes)) % folds
    return fold_of_row
