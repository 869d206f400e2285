"""Digests that say which part of a task has changed."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from worthasking.core.likelihoods import NoisyValue, Tabulated
from worthasking.core.problem import Problem

_DECIMALS = 9


@dataclass(frozen=True)
class Versions:
    """beliefs: the priors and likelihoods, which are all that learning may move.
    preferences: what actions and mistakes cost, and which outcomes are preferred.
    permissions: which actions may be taken and when, and which values a commit requires.
    """

    beliefs: str
    preferences: str
    permissions: str


_KNOWN: WeakKeyDictionary[Problem, Versions] = WeakKeyDictionary()


def versions_of(problem: Problem) -> Versions:
    if problem not in _KNOWN:
        actions, beliefs = problem.actions, hashlib.sha256()
        for numbers in _beliefs(problem):
            beliefs.update(np.round(np.asarray(numbers, dtype=float), _DECIMALS).tobytes())
        preferences = [
            sorted(problem.loss.weights.items()),
            [problem.loss.in_bits, problem.loss.joint],
            sorted((str(outcome), float(weight)) for outcome, weight in (problem.preferences or {}).items()),
            [None if cost is None else float(cost) for cost in (problem.abstain_cost, problem.extra_question_cost)],
            sorted((action.name, action.schedule) for action in actions),
        ]
        allowed = sorted((action.name, action.kind, action.repeatable, action.opens_turn) for action in actions)
        permissions = [sorted(problem.required), allowed]
        _KNOWN[problem] = Versions(beliefs.hexdigest()[:8], _digest(preferences), _digest(permissions))
    return _KNOWN[problem]


def _beliefs(problem: Problem) -> Iterator[Any]:
    yield problem.temperature
    yield from (factor.weights for factor in problem.menu.belief.factors)
    for likelihood in (probe.likelihood for probes in problem.menu.probes for probe in probes):
        if isinstance(likelihood, Tabulated):
            yield likelihood.matrix
        elif isinstance(likelihood, NoisyValue):
            yield likelihood.error_rate
            yield () if likelihood.resemblance is None else likelihood.resemblance.class_shares


def _digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, default=str).encode()).hexdigest()[:8]
