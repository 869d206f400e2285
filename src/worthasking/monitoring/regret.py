"""What the inquiries lost, against never asking and against taking every action.

The log lacks the answers to what was not asked and, where nobody confirmed it, the truth. Those are drawn from the
task, given all that the log does hold, so the figures are estimates that lean on the task.
"""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from worthasking.core.belief import Contradiction, Factor
from worthasking.core.decisions import best_guess, reported_masses
from worthasking.core.evidence import Reading
from worthasking.core.machine import Update, explain
from worthasking.core.policies import turn_cost
from worthasking.core.problem import Problem
from worthasking.core.saved import SavedInquiry
from worthasking.core.situation import Situation
from worthasking.gate import Gate
from worthasking.monitoring.cases import Case, is_same_value
from worthasking.monitoring.dirichlet import MIN_ERROR_RATE

POLICIES = ("as run", "never ask", "always ask")

_MAX_INQUIRIES = 1_000
_MIN_INQUIRIES = 20
_MAX_WORK_CELLS = 100_000_000
_UPDATE_OVERHEAD_CELLS = 5_000
_UNLISTED, _WRONG = "(the unlisted true value)", "(an unlisted wrong value)"


def regret(entries: Sequence[SavedInquiry], subject: Problem | Gate) -> dict[str, Any]:
    """Return each policy's means over a seeded sample of the log. Regret is the loss as run less the baseline's.

    Loss is cost plus priced mistakes or, under log loss, λ·cost plus the bits by which the truth surprises.
    """
    rng, task = np.random.default_rng(0), Case.of(entries[0], subject).machine.problem
    rows = max(len(factor.hypotheses) for factor in task.menu.belief.factors)
    affordable = _MAX_WORK_CELLS // ((rows + _UPDATE_OVERHEAD_CELLS) * max(len(task.actions), 1))
    sample = rng.permutation(len(entries))[: min(_MAX_INQUIRIES, max(_MIN_INQUIRIES, affordable))]
    cases = (Case.of(entries[index], subject) for index in sample)
    results = np.array([_results(case, rng) for case in cases if not case.is_cancelled]).reshape(-1, len(POLICIES), 3)
    policies = []
    for name, own in zip(POLICIES, results.transpose(1, 0, 2) if len(results) else (), strict=False):
        gaps = results[:, 0, 2] - own[:, 2]
        means = dict(zip(("cost", "wrong", "loss"), own.mean(axis=0).tolist(), strict=True))
        policies.append(
            {
                "policy": name,
                **means,
                "regret": float(gaps.mean()),
                "standard_error": float(gaps.std() / math.sqrt(len(gaps))),
            }
        )
    return {"unit": "bits" if task.loss.in_bits else "cost", "inquiries": len(results), "policies": policies}


def _results(case: Case, rng: np.random.Generator) -> list[tuple[float, bool, float]]:
    """Return the cost, whether the best guess is wrong, and the loss, under each policy."""
    task, start, end = case.machine.problem, case.machine.states[0].situation, case.machine.situation
    rows = [_drawn_row(factor, case.truth, rng) for factor in end.belief.factors]
    truth = {
        name: variable.values[code]
        if (code := factor.hypotheses.codes[name][row]) < len(variable.values)
        else _UNLISTED
        for factor, row in zip(end.belief.factors, rows, strict=True)
        for name, variable in factor.hypotheses.variables.items()
    } | dict(case.truth)
    informed = _after_everything(case, rows, truth, rng)
    waived = case.machine.states[-1].waived
    truth = {name: truth[name] for name in task.loss.matters - waived}
    return [
        _judged(end, end.spent, truth),
        _judged(start, 0.0, truth, case.proposed),
        _judged(informed, _cost_of_everything(start), truth),
    ]


def _after_everything(case: Case, rows: Sequence[int], truth: Mapping[str, Any], rng: np.random.Generator) -> Situation:
    """Return the situation once each action not yet taken has reported on the hypotheses in `rows`."""
    menu, end = case.machine.problem.menu, case.machine.situation
    informed = end
    taken = {update.action for update in case.machine.states[-1].updates}
    taken |= {menu.index(name) for event in case.machine.events if event.turn for name in event.turn.actions}
    for action, probe in ((index, each) for index, own in enumerate(menu.probes) if index not in taken for each in own):
        hypotheses, row = end.belief.factors[probe.factor].hypotheses, rows[probe.factor]
        answer = probe.likelihood.answer(hypotheses)
        code = _drawn(probe.likelihood.of_rows(hypotheses, np.array([row]))[0], rng)
        if code < len(answer.values):
            value = answer.values[code]
        else:
            value = truth[answer.name] if hypotheses.codes[answer.name][row] == code else _WRONG
        with suppress(Contradiction):
            factor, likelihood = explain(informed, Update(action, probe, Reading("value", value)))
            informed = informed.believing(probe.factor, factor.updated(likelihood))
    return informed


def _drawn(weights: Any, rng: np.random.Generator) -> int:
    running = weights.cumsum()
    return min(int(running.searchsorted(rng.random() * running[-1], "right")), len(running) - 1)


def _drawn_row(factor: Factor, truth: Mapping[str, Any], rng: np.random.Generator) -> int:
    """Draw a hypothesis from the belief, among those that the truth allows if there are any."""
    weights = factor.weights + 1e-30
    for name, variable in factor.hypotheses.variables.items():
        if name in truth:
            code = variable.code(truth[name])
            allowed = weights * (factor.hypotheses.codes[name] == (len(variable.values) if code is None else code))
            weights = allowed if allowed.any() else weights
    return _drawn(weights, rng)


def _cost_of_everything(situation: Situation) -> float:
    """Return the cost of taking each action once, with the questions in one turn if the task lets them share it."""
    task, actions = situation.problem, range(len(situation.problem.actions))
    shared = tuple(each for each in actions if task.menu.is_question[each] and task.extra_question_cost is not None)
    for turn in filter(None, [shared, *((each,) for each in actions if each not in set(shared))]):
        situation = situation.having_taken(turn, turn_cost(situation, turn))
    return situation.spent


def _judged(
    situation: Situation, cost: float, truth: Mapping[str, Any], proposed: Any = ()
) -> tuple[float, bool, float]:
    """With no gate in its way, a call runs on the `proposed` values and not on the best guess."""
    loss, belief, guess = situation.problem.loss, situation.belief, best_guess(situation).values | dict(proposed)
    wrong = [
        name
        for name, value in truth.items()
        if name not in guess or not is_same_value(belief.variable(name), guess[name], value)
    ]
    if not loss.in_bits:
        return cost, bool(wrong), cost + sum(loss.weights[name] for name in wrong)
    terms = ((factor, goal, weight) for factor in belief.factors for goal, weight in loss.terms(factor.hypotheses))
    bits = sum(weight * _surprise_bits(situation, factor, goal, truth) for factor, goal, weight in terms)
    return cost, bool(wrong), situation.exchange_rate * cost + bits


def _surprise_bits(situation: Situation, factor: Factor, goal: tuple[str, ...], truth: Mapping[str, Any]) -> float:
    """Return −log2 of the truth's probability. One that was ruled out is taken to have been very unlikely."""
    masses, rows = reported_masses(situation, factor, goal), factor.hypotheses.grouped_by(goal).sample_row
    is_true, unlisted_bits = np.ones(len(rows), dtype=bool), 0.0
    for name in truth.keys() & set(goal):
        variable = factor.hypotheses.variables[name]
        code = variable.code(truth[name])
        is_true &= factor.hypotheses.codes[name][rows] == (len(variable.values) if code is None else code)
        unlisted_bits += variable.open_bits * (code is None)
    return unlisted_bits - math.log2(max(float(masses[is_true].sum()), MIN_ERROR_RATE / len(rows)))
