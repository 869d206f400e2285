"""How an observation depends on the truth: P(outcome | hypothesis), kept compact."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthasking.core.belief import Factor
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Codes, Floats
from worthasking.core.variables import Variable


class Likelihood(ABC):
    """One observation that an action makes. Its variables all lie in one factor."""

    reads: tuple[str, ...]
    answer_name: str
    """The name under which the outcome is reported."""

    @abstractmethod
    def answer(self, hypotheses: Hypotheses) -> Variable:
        """Return the outcomes, as a variable."""

    @abstractmethod
    def of_outcomes(self, hypotheses: Hypotheses, included: Floats) -> Floats:
        """Return, for each hypothesis, the probability of an outcome that `included` marks with a 1."""

    @abstractmethod
    def of_rows(self, hypotheses: Hypotheses, rows: Codes) -> Floats:
        """Return P(outcome | hypothesis) for some hypotheses, one a row."""

    @abstractmethod
    def predict(self, factor: Factor) -> Floats:
        """Return the probability of each outcome."""

    def explain(self, factor: Factor, code: int, value: Any) -> tuple[Factor, Floats]:
        """Return the factor ready for an outcome, and the outcome's probability under each of its hypotheses."""
        included = np.zeros(self.answer(factor.hypotheses).size)
        included[code] = 1
        return factor, self.of_outcomes(factor.hypotheses, included)

    def posterior(self, factor: Factor, code: int) -> Factor:
        """Return the factor after an outcome that is only supposed."""
        ready, likelihood = self.explain(factor, code, f"(a new value of {self.answer_name})")
        return ready.updated(likelihood)


@dataclass(frozen=True, eq=False)
class Resemblance:
    """A new case only resembles a stored row.

    P(value | row) = own_share·[the row has the value] + class_shares[the row's class, value] + even_share / K.
    A class may have a share only in the values that its own rows have.
    """

    class_name: str
    own_share: float
    class_shares: Floats
    even_share: float


@dataclass(frozen=True, eq=False)
class NoisyValue(Likelihood):
    """A variable's own value, wrong with probability `error_rate` and then equally likely to be any other."""

    answer_name: str
    error_rate: float = 0.0
    resemblance: Resemblance | None = None

    @property
    def reads(self) -> tuple[str, ...]:  # type: ignore[override]
        return (self.answer_name,)

    def answer(self, hypotheses: Hypotheses) -> Variable:
        return hypotheses.variables[self.answer_name]

    def mixture(self, variable: Variable) -> tuple[float, float, float]:
        """Return (own, by_class, even): P(o | row) = own·[o is the row's value] + by_class·class_shares + even."""
        # A wrong reading of an open variable can be a new value even when the truth is one too.
        wrong_outcomes = variable.size - (not variable.is_open)
        even = self.error_rate / wrong_outcomes if wrong_outcomes else 0.0
        faithful = 1 - even * variable.size
        if self.resemblance is None:
            return faithful, 0.0, even
        smoothing = self.resemblance
        return faithful * smoothing.own_share, faithful, even + faithful * smoothing.even_share / variable.size

    def of_outcomes(self, hypotheses: Hypotheses, included: Floats) -> Floats:
        own, by_class, even = self.mixture(self.answer(hypotheses))
        likelihood: Floats = (own * included + even * included.sum()).take(hypotheses.codes[self.answer_name])
        if self.resemblance is not None:
            shares = by_class * (self.resemblance.class_shares @ included)
            likelihood += shares.take(hypotheses.codes[self.resemblance.class_name])
        return likelihood

    def of_rows(self, hypotheses: Hypotheses, rows: Codes) -> Floats:
        variable = self.answer(hypotheses)
        own, by_class, even = self.mixture(variable)
        matrix: Floats = (own * np.eye(variable.size) + even).take(hypotheses.codes[self.answer_name][rows], axis=0)
        if self.resemblance is not None:
            classes = hypotheses.codes[self.resemblance.class_name][rows]
            matrix += (by_class * self.resemblance.class_shares).take(classes, axis=0)
        return matrix

    def predict(self, factor: Factor) -> Floats:
        own, by_class, even = self.mixture(self.answer(factor.hypotheses))
        predicted = own * factor.marginal(self.answer_name) + even
        if self.resemblance is not None:
            predicted += by_class * (factor.marginal(self.resemblance.class_name) @ self.resemblance.class_shares)
        return predicted

    def explain(self, factor: Factor, code: int, value: Any) -> tuple[Factor, Floats]:
        variable = self.answer(factor.hypotheses)
        if code < len(variable.values):
            return super().explain(factor, code, value)
        own, _, even = self.mixture(variable)
        grown = factor.with_candidate(self.answer_name, value)
        return grown, np.where(grown.hypotheses.codes[self.answer_name] == code, own, even * variable.unlisted_share)


@dataclass(frozen=True, eq=False)
class Tabulated(Likelihood):
    """Any likelihood, as a matrix with a row for each combination of the values read, the last varying fastest."""

    reads: tuple[str, ...]
    outcomes: Variable
    matrix: Floats

    @property
    def answer_name(self) -> str:  # type: ignore[override]
        return self.outcomes.name

    def answer(self, hypotheses: Hypotheses) -> Variable:
        return self.outcomes

    def matrix_rows(self, hypotheses: Hypotheses, rows: Codes | slice = slice(None)) -> Codes:
        """Return the row of the matrix that applies to each of some hypotheses."""
        codes = [hypotheses.codes[name][rows] for name in self.reads]
        return np.asarray(np.ravel_multi_index(codes, [hypotheses.variables[name].size for name in self.reads]))

    def of_outcomes(self, hypotheses: Hypotheses, included: Floats) -> Floats:
        return (self.matrix @ included).take(self.matrix_rows(hypotheses))

    def of_rows(self, hypotheses: Hypotheses, rows: Codes) -> Floats:
        return self.matrix[self.matrix_rows(hypotheses, rows)]

    def predict(self, factor: Factor) -> Floats:
        return np.bincount(self.matrix_rows(factor.hypotheses), factor.weights, len(self.matrix)) @ self.matrix
