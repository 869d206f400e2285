"""Fitting the temperature that makes a table's confidence mean what it says."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.decisions import tempered
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Codes, Floats
from worthasking.core.likelihoods import NoisyValue
from worthasking.core.machine import Machine, Turn
from worthasking.core.policies import most_gain_per_cost
from worthasking.core.problem import Problem
from worthasking.core.situation import Settings

_INQUIRIES = 300
_FEWEST_CASES = 20
_MOST_ROWS = 5_000
_MOST_CELLS = 120_000
_MOST_CLASSES = 60
_LOOKAHEAD_NODES = 3
# Work is counted, not timed, so that the fit is the same on every machine. A step counts its cells, and this overhead.
_STEP_OVERHEAD_CELLS = 60_000
_MOST_WORK_CELLS = 170_000_000
_TEMPERATURES = np.exp2(np.linspace(-2, 5, 113))
_LOG2_TEMPERATURE_SPREAD = 1.0


def fit_temperature(hypotheses: Hypotheses, target: str, task_fields: Callable[[Hypotheses], dict[str, Any]]) -> float:
    """Return the temperature under which leave-one-out inquiries best predict their own class.

    A table with few cases to leave out reads as a list of rules rather than a sample, and keeps temperature 1.
    """
    rng = np.random.default_rng(0)
    rows = _sample(hypotheses, target, rng)
    sample = Hypotheses(hypotheses.variables, {name: codes[rows] for name, codes in hypotheses.codes.items()})
    classes = sample.grouped_by((target,)).group_of_row
    cases = rng.permutation(np.flatnonzero(np.bincount(classes)[classes] > 1))[:_INQUIRIES]
    if len(cases) < _FEWEST_CASES:
        return 1.0
    problem = Problem(**task_fields(sample))
    steps_left = _MOST_WORK_CELLS // (len(rows) * len(problem.actions) + _STEP_OVERHEAD_CELLS)
    posteriors = []
    for case in cases:
        machine = _left_out_inquiry(problem, sample, case, rng)
        posteriors.append(machine.situation.belief.factors[0].group_masses((target,)))
        steps_left -= len(machine.states)
        if steps_left <= 0 and len(posteriors) >= _FEWEST_CASES:
            break
    return _best_temperature(np.array(posteriors), classes[cases[: len(posteriors)]])


def _sample(hypotheses: Hypotheses, target: str, rng: np.random.Generator) -> Codes:
    """Return few enough rows to fit on quickly, from few enough classes that each keeps several."""
    most_rows = max(200, min(_MOST_ROWS, _MOST_CELLS // len(hypotheses.codes)))
    classes = hypotheses.codes[target]
    if len(classes) <= most_rows:
        return np.arange(len(classes))
    class_count = hypotheses.variables[target].size
    kept_classes = max(_MOST_CLASSES, class_count * most_rows // len(classes))
    rows = np.flatnonzero((rng.permutation(class_count) < kept_classes)[classes])
    return rng.choice(rows, min(most_rows, len(rows)), replace=False)


def _left_out_inquiry(problem: Problem, sample: Hypotheses, case: int, rng: np.random.Generator) -> Machine:
    others = Factor.normalised(sample, np.arange(len(sample)) != case)
    machine = Machine(problem, Settings(), partial(most_gain_per_cost, most_nodes=_LOOKAHEAD_NODES), others)
    while isinstance(turn := machine.next(), Turn):
        ((name, (_, probe)),) = machine.probes(turn).items()
        values = sample.variables[name].values
        assert isinstance(probe.likelihood, NoisyValue)
        (code,) = noisy_codes(sample.codes[name][[case]], len(values), probe.likelihood.error_rate, rng)
        machine.record(turn, {name: values[code]})
    return machine


def noisy_codes(codes: Codes, size: int, error_rate: float, rng: np.random.Generator) -> Codes:
    """Return `codes` with each changed, with probability `error_rate`, for any other below `size`."""
    if size == 1 or not error_rate:
        return codes
    return (codes + rng.integers(1, size, len(codes)) * (rng.random(len(codes)) < error_rate)) % size


def _best_temperature(posteriors: Floats, truths: Codes) -> float:
    """Return the likeliest temperature, under a log-normal prior around 1 that steadies a fit on few cases."""
    chances = np.array([tempered(posteriors, each)[np.arange(len(truths)), truths] for each in _TEMPERATURES])
    log_likelihoods = np.log(np.maximum(chances, 1e-6)).sum(axis=1)
    log_priors = -0.5 * (np.log2(_TEMPERATURES) / _LOG2_TEMPERATURE_SPREAD) ** 2
    return float(_TEMPERATURES[(log_likelihoods + log_priors).argmax()])
