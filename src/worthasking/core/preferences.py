"""Preferences over outcomes, and expected free energy."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from worthasking.core.actions import checked_amount
from worthasking.core.information import Floats, divergence_bits, entropy_bits
from worthasking.core.variables import Variable, value_key
from worthasking.errors import InputError, unknown_name


@dataclass(frozen=True)
class FreeEnergy:
    """An action's expected free energy G, split both ways: G = risk + ambiguity = −pragmatic − epistemic."""

    risk_bits: float
    """KL(Q(o) ‖ C): how far the predicted outcomes are from the preferred ones."""
    ambiguity_bits: float
    """H(o | targets): what stays unpredictable once the targets are known."""
    pragmatic_bits: float
    """E[log2 C(o)]."""
    epistemic_bits: float
    """I(targets; o)."""

    @property
    def total_bits(self) -> float:
        return -self.pragmatic_bits - self.epistemic_bits


class Preferences:
    """C(o): a distribution over the outcomes of all actions, in proportion to the weights given.

    An outcome that is left out has weight 1, and so has doing nothing. If none is left out, doing nothing has the
    mean weight. Either way, flat preferences add nothing to any gain.
    """

    def __init__(self, weights: Mapping[Any, float], answers: Callable[[], Sequence[Variable]]) -> None:
        self._answers = answers
        self._weights = {}
        for outcome, weight in weights.items():
            if not checked_amount(weight, f"The preference for {outcome!r}"):
                raise InputError(f"The preference for {outcome!r} is 0. Give a weight above 0, such as 0.001.")
            codes = [(answer, answer.code(outcome)) for answer in answers()]
            keys = [value_key(answer.values[code]) for answer, code in codes if code is not None]
            if not keys:
                raise unknown_name("outcome", outcome, {str(value): 0 for each in answers() for value in each.values})
            self._weights.update(dict.fromkeys(keys, float(weight)))

    def __bool__(self) -> bool:
        return bool(self._weights)

    @cached_property
    def _all_weights(self) -> list[float]:
        keys = {value_key(answer.value(code)) for answer in self._answers() for code in range(answer.size)}
        return [self._weights.get(key, 1.0) for key in keys] or [1.0]

    @cached_property
    def idle_bits(self) -> float:
        """G of doing nothing."""
        total, count = math.fsum(self._all_weights), len(self._all_weights)
        return math.log2(count if len(self._weights) == count else total)

    def shares(self, answer: Variable) -> Floats:
        """Return C(o) for each outcome of one observation."""
        weights = [self._weights.get(value_key(answer.value(code)), 1.0) for code in range(answer.size)]
        return np.divide(weights, math.fsum(self._all_weights))

    def bonus_bits(self, answer: Variable, predicted: Floats) -> float:
        """Return how much more an observation's outcomes are preferred than doing nothing."""
        return round(float(predicted @ np.log2(self.shares(answer))) + self.idle_bits, 12)

    def free_energy(self, observations: Sequence[tuple[Variable, Floats]], information_bits: float) -> FreeEnergy:
        """Return G for an action, given each of its observations' predicted outcomes and its information."""
        pairs = [(predicted, self.shares(answer)) for answer, predicted in observations]
        return FreeEnergy(
            risk_bits=float(sum(divergence_bits(predicted, shares) for predicted, shares in pairs)),
            ambiguity_bits=float(sum(entropy_bits(predicted) for predicted, _ in pairs)) - information_bits,
            pragmatic_bits=float(sum(predicted @ np.log2(shares) for predicted, shares in pairs)),
            epistemic_bits=information_bits,
        )
