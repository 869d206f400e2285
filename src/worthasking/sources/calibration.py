"""Fitting the temperature that makes a table's confidence mean what it says."""

from collections.abc import Callable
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
FEWEST_CASES = 30
_MOST_ROWS = 5_000
_MOST_CELLS = 120_000
_MOST_CLASSES = 60
# Work is counted, not timed, so that the fit is the same on every machine. A step counts its cells, and this overhead.
_STEP_OVERHEAD_CELLS = 60_000
_STEPS_PER_ENDING = 3
_MOST_WORK_CELLS = 250_000_000
_TEMPERATURES = np.exp2(np.linspace(-2, 6, 65))
_LOG2_TEMPERATURE_SPREAD = 2.0


def fit_temperature(hypotheses: Hypotheses, target: str, task_fields: Callable[[Hypotheses], dict[str, Any]]) -> float:
    """Return the temperature under which leave-one-out inquiries best predict their own class.

    A table with few cases to leave out reads as a list of rules rather than a sample, and keeps temperature 1.
    """
    rng = np.random.default_rng(0)
    rows = _sample(hypotheses, target, rng)
    sample = Hypotheses(hypotheses.variables, {name: codes[rows] for name, codes in hypotheses.codes.items()})
    classes = sample.grouped_by((target,)).group_of_row
    cases = rng.permutation(np.flatnonzero(np.bincount(classes)[classes] > 1))[:_INQUIRIES]
    if len(cases) < FEWEST_CASES:
        return 1.0
    problem = Problem(**task_fields(sample))
    most_steps = _MOST_WORK_CELLS // (len(rows) * len(problem.actions) + _STEP_OVERHEAD_CELLS)
    paths = []
    for case in cases:
        states = _left_out_inquiry(problem, sample, case, rng).states
        paths.append([state.situation.belief.factors[0].group_masses((target,)) for state in states])
        steps = problem.menu.scorers[0].beliefs_scored + _STEPS_PER_ENDING * len(paths)
        if steps >= most_steps and len(paths) >= FEWEST_CASES:
            break
    prior, truths = np.bincount(classes) / len(classes), classes[cases[: len(paths)]]
    temperature = _best_temperature(np.array([path[-1] for path in paths]), prior, truths)
    if temperature >= 1:
        return temperature
    # An inquiry can end early, on "don't know" or a budget. So evidence is sharpened only as far as holds midway too.
    all_truths = truths.repeat([len(path) for path in paths])
    return min(1.0, max(temperature, _best_temperature(np.concatenate(paths), prior, all_truths)))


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
    machine = Machine(problem, Settings(), most_gain_per_cost, others)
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


def _best_temperature(posteriors: Floats, prior: Floats, truths: Codes) -> float:
    """Return the likeliest temperature, under a log-normal prior around 1 that steadies a fit on few cases."""
    chances = np.array([tempered(posteriors, prior, each)[np.arange(len(truths)), truths] for each in _TEMPERATURES])
    log_likelihoods = np.log(np.maximum(chances, 1e-6)).sum(axis=1)
    log_priors = -0.5 * (np.log2(_TEMPERATURES) / _LOG2_TEMPERATURE_SPREAD) ** 2
    return float(_TEMPERATURES[(log_likelihoods + log_priors).argmax()])
