"""What is believed about the unknowns: a product of independent factors."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Floats
from worthasking.core.variables import Variable, value_key
from worthasking.errors import InputError, unknown_name

MAX_MERGED_HYPOTHESES = 2_000_000


class Contradiction(Exception):
    """An observation has probability 0 under every hypothesis."""


@dataclass(frozen=True, eq=False)
class Factor:
    """A probability for each of a set of joint assignments."""

    hypotheses: Hypotheses
    weights: Floats
    memo: dict[object, Any] = field(default_factory=dict, repr=False)
    """Figures already worked out for these weights."""

    @classmethod
    def normalised(cls, hypotheses: Hypotheses, weights: ArrayLike | None = None) -> Self:
        """Return the factor whose probabilities are in proportion to `weights`, or equal."""
        try:
            given = np.ones(len(hypotheses)) if weights is None else np.asarray(weights, dtype=float)
        except (TypeError, ValueError):
            given = np.empty(0)
        if given.shape != (len(hypotheses),) or not (given.min() >= 0 and 0 < given.sum() < math.inf):
            raise InputError(
                f"The prior over {', '.join(hypotheses.variables)} cannot be used. "
                f"Give {len(hypotheses)} finite weights, none negative and not all zero."
            )
        return cls(hypotheses, given / given.sum())

    def updated(self, likelihood: Floats) -> "Factor":
        """Apply Bayes' rule, given the probability of the observation under each hypothesis."""
        joint = self.weights * likelihood
        evidence = joint.sum()
        if not evidence > 0:
            raise Contradiction
        joint /= evidence
        return Factor(self.hypotheses, joint)

    def marginal(self, name: str) -> Floats:
        """Return the probability of each code of a variable."""
        return np.bincount(self.hypotheses.codes[name], self.weights, self.hypotheses.variables[name].size)

    def group_masses(self, names: tuple[str, ...]) -> Floats:
        """Return the probability of each group of `hypotheses.grouped_by(names)`."""
        if names not in self.memo:
            self.memo[names] = np.bincount(self.hypotheses.grouped_by(names).group_of_row, self.weights)
        masses: Floats = self.memo[names]
        return masses

    def with_candidate(self, name: str, value: Any) -> "Factor":
        """List one more value of an open variable, giving it one unlisted value's share of "something else"."""
        unlisted = self.hypotheses.is_unlisted(name)
        share = self.hypotheses.variables[name].unlisted_share
        weights = np.concatenate([self.weights * np.where(unlisted, share, 1), self.weights[unlisted] * (1 - share)])
        return Factor(self.hypotheses.with_candidate(name, value), weights)


class Belief:
    """An immutable belief about named variables.

    `Belief({"tone": ["formal", "friendly"], "format": {"bullets": 3, "paragraph": 1}})` holds independent variables,
    each with equally likely values or with a weight for each. `a * b` joins two beliefs about different variables.
    """

    factors: tuple[Factor, ...]
    factor_index: Mapping[str, int]

    def __init__(self, priors: Mapping[str, Iterable[Any] | Mapping[Any, float]] | Iterable[Factor]) -> None:
        if isinstance(priors, Mapping):
            priors = [_independent(name, prior) for name, prior in priors.items()]
        self.factors = tuple(priors)
        self.factor_index = {}
        for index, factor in enumerate(self.factors):
            for name in factor.hypotheses.variables:
                if self.factor_index.setdefault(name, index) != index:
                    raise InputError(f"Variable {name!r} is in two parts of the belief. Give each variable one prior.")

    @classmethod
    def over(cls, variable: Variable, weights: ArrayLike | None = None) -> Self:
        """Return a belief about one variable. For an open one, the last weight is that of "something else"."""
        hypotheses = Hypotheses({variable.name: variable}, {variable.name: np.arange(variable.size)})
        return cls([Factor.normalised(hypotheses, weights)])

    @classmethod
    def joint(cls, rows: Sequence[Mapping[str, Any]], weights: ArrayLike | None = None) -> Self:
        """Return a belief that exactly one of `rows` holds. Each row gives a value to the same variables."""
        if not rows or not rows[0] or any(row.keys() != rows[0].keys() for row in rows):
            raise InputError("A joint belief needs at least one row, and the same variables in every row.")
        variables, codes = {}, {}
        for name in rows[0]:
            value_by_key = {value_key(row[name]): row[name] for row in rows}
            code_by_key = {key: code for code, key in enumerate(value_by_key)}
            variables[name] = Variable(name, tuple(value_by_key.values()))
            codes[name] = np.array([code_by_key[value_key(row[name])] for row in rows])
        return cls([Factor.normalised(Hypotheses(variables, codes), weights)])

    def __mul__(self, other: "Belief") -> "Belief":
        return Belief(self.factors + other.factors)

    def __repr__(self) -> str:
        return f"Belief(over {', '.join(self.factor_index)})"

    def factor_of(self, name: str) -> Factor:
        if name not in self.factor_index:
            raise unknown_name("variable", name, self.factor_index)
        return self.factors[self.factor_index[name]]

    def variable(self, name: str) -> Variable:
        return self.factor_of(name).hypotheses.variables[name]

    def probability(self, name: str, value: Any) -> float:
        """Return the probability that a variable has a listed value."""
        code = self.variable(name).code(value)
        return 0.0 if code is None else float(self.factor_of(name).marginal(name)[code])

    def replacing(self, index: int, factor: Factor) -> "Belief":
        """Return this belief with one factor changed for another over the same variables."""
        changed = Belief(())
        changed.factors = (*self.factors[:index], factor, *self.factors[index + 1 :])
        changed.factor_index = self.factor_index
        return changed

    def merging(self, names: Sequence[str]) -> "Belief":
        """Return the same belief with `names` in one factor."""
        parts = list(dict.fromkeys(self.factor_of(name) for name in names))
        if len(parts) == 1:
            return self
        sizes = [len(part.hypotheses) for part in parts]
        if math.prod(sizes) > MAX_MERGED_HYPOTHESES:
            raise InputError(
                f"A likelihood over {', '.join(names)} joins {math.prod(sizes):,} hypotheses, past the limit of "
                f"{MAX_MERGED_HYPOTHESES:,}. Let it depend on fewer variables, or give them fewer values."
            )
        picks = list(zip(parts, np.indices(sizes).reshape(len(parts), -1), strict=True))
        hypotheses = Hypotheses(
            {name: variable for part in parts for name, variable in part.hypotheses.variables.items()},
            {name: codes[rows] for part, rows in picks for name, codes in part.hypotheses.codes.items()},
        )
        merged = Factor(hypotheses, np.prod([part.weights[rows] for part, rows in picks], axis=0))
        return Belief([merged, *(factor for factor in self.factors if factor not in parts)])


def _independent(name: str, prior: Iterable[Any] | Mapping[Any, float]) -> Factor:
    values = tuple(prior) if isinstance(prior, Iterable) and not isinstance(prior, str) else None
    if values is None or len({value_key(value) for value in values}) < len(values):
        raise InputError(f"The values of {name!r} must be a list with no repeats, or a mapping from value to weight.")
    return Belief.over(Variable(name, values), list(prior.values()) if isinstance(prior, Mapping) else None).factors[0]
