"""The ways of finding something out."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import product
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from worthasking.core.belief import MAX_MERGED_HYPOTHESES, Belief
from worthasking.core.information import Floats
from worthasking.core.likelihoods import Likelihood, NoisyValue, Tabulated
from worthasking.core.variables import Variable, value_key
from worthasking.errors import InputError, unknown_name
from worthasking.lazy import cached_property

ActionKind = Literal["clarify", "retrieve", "tool"]
KINDS: tuple[ActionKind, ...] = get_args(ActionKind)
QUESTION_TOKENS = 24.0
MAX_REPEATS = 100
MAX_LIKELIHOOD_CELLS = 20_000_000

Distribution = Mapping[Any, float]


def checked_amount(amount: Any, what: str, *, most: float = math.inf) -> float:
    """Return `amount` if it is a finite number from 0 to `most`."""
    is_number = isinstance(amount, float | int | np.number) and not isinstance(amount, bool)
    if not is_number or not 0 <= amount <= min(most, 1e300):
        limits = "0 or more" if most == math.inf else f"from 0 to {most:g}"
        raise InputError(f"{what} is {amount!r:.60}. Give a number, {limits}.")
    return float(amount)


def checked_noise(noise: Any, variable: Variable) -> float:
    error_rate = checked_amount(noise, f"The noise on {variable.name!r}", most=1)
    if NoisyValue(variable.name, error_rate).mixture(variable)[0] < -1e-12:
        raise InputError(
            f"A noise of {noise} on {variable.name!r} is worse than a guess among its {variable.size} values. "
            "Noise is how often an answer is wrong: lower it."
        )
    return error_rate


@dataclass(frozen=True, eq=False)
class Action:
    """A question for a person ("clarify"), a look-up ("retrieve") or a tool call ("tool").

    variables: what it observes; by default the variable called `name`.
    cost: in tokens. A schedule such as (24, 48, 72) prices it by how many actions of its kind came before, the last
        entry repeating.
    noise: how often each value it reports is wrong, or a confusion matrix `{true value: {reported value: p}}`.
    likelihood: for an action with outcomes of its own, reported under `name`. A function from the values of
        `variables`, in order, to `{outcome: p}`; `{value: {outcome: p}}` for one variable; or an array with an axis
        for each variable and a last one for `outcomes`.
    text: the question to put.
    repeatable: each use errs independently, as a sensor's does, so it may be used again.
    """

    name: str
    kind: ActionKind = "clarify"
    _: KW_ONLY
    variables: Sequence[str] = ()
    cost: float | Sequence[float] = QUESTION_TOKENS
    noise: float | Mapping[Any, Distribution] = 0.0
    likelihood: Callable[..., Distribution] | Mapping[Any, Distribution] | ArrayLike | Likelihood | None = None
    outcomes: Sequence[Any] = ()
    text: str = ""
    repeatable: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown_name("kind of action", self.kind, KINDS)
        if self.repeatable and self.kind == "clarify":
            raise InputError(f"{self.name!r} is a question, and a person is not asked twice. Drop `repeatable`.")
        if self.likelihood is not None and self.noise:
            raise InputError(f"{self.name!r} has both `noise` and a `likelihood`. Put the noise in the likelihood.")

    @cached_property
    def reads(self) -> tuple[str, ...]:
        return (self.variables,) if isinstance(self.variables, str) else tuple(self.variables) or (self.name,)

    @property
    def schedule(self) -> list[float]:
        costs = self.cost if isinstance(self.cost, list | tuple) and self.cost else [self.cost]
        return [checked_amount(cost, f"The cost of {self.name!r}") for cost in costs]

    def likelihoods(self, belief: Belief) -> list[Likelihood]:
        """Return one likelihood for each thing that the action reports."""
        variables = [belief.variable(name) for name in self.reads]
        if isinstance(self.likelihood, Likelihood):
            return [self.likelihood]
        if self.likelihood is not None:
            return [self._tabulate(variables, self.likelihood, None)]
        if isinstance(self.noise, Mapping):
            return [self._tabulate([variable], self.noise, variable) for variable in variables]
        return [NoisyValue(variable.name, checked_noise(self.noise, variable)) for variable in variables]

    def _tabulate(self, variables: list[Variable], given: Any, answer: Variable | None) -> Tabulated:
        shape = [variable.size for variable in variables]
        if any(variable.is_open for variable in variables) or math.prod(shape) > MAX_MERGED_HYPOTHESES:
            raise InputError(
                f"The likelihood of {self.name!r} needs closed variables with at most {MAX_MERGED_HYPOTHESES:,} "
                "combinations of values. Give it a plain `noise` instead, or fewer variables."
            )
        if callable(given) or isinstance(given, Mapping):
            rows = self._distributions(variables, given)
            met = {value_key(outcome): outcome for row in rows for outcome in row}
            answer = answer or Variable(self.name, tuple(self.outcomes or met.values()))
            matrix = self._matrix(rows, answer)
        else:
            matrix = np.asarray(given, dtype=float)
            answer = Variable(self.name, tuple(self.outcomes or range(matrix.shape[-1] if matrix.ndim else 1)))
            if matrix.shape != (*shape, answer.size):
                raise InputError(f"The likelihood of {self.name!r} is {matrix.shape}. Make it {(*shape, answer.size)}.")
            matrix = matrix.reshape(-1, answer.size)
        totals = matrix.sum(axis=1)
        faulty = ~(np.isclose(totals, 1, atol=1e-3) & (matrix >= 0).all(axis=1))
        if faulty.any():
            codes = np.unravel_index(faulty.argmax(), shape)
            case = ", ".join(
                f"{each.name} is {each.values[code]!r}" for each, code in zip(variables, codes, strict=True)
            )
            raise InputError(
                f"When {case}, the outcomes of {self.name!r} have probabilities {matrix[faulty.argmax()].tolist()}. "
                "Make them add up to 1, with none negative."
            )
        return Tabulated(tuple(variable.name for variable in variables), answer, matrix / totals[:, None])

    def _distributions(self, variables: list[Variable], given: Any) -> list[Distribution]:
        if callable(given):
            rows = [given(*values) for values in product(*(variable.values for variable in variables))]
        elif len(variables) == 1:
            by_code = {variables[0].known_code(value): row for value, row in given.items()}
            rows = [by_code.get(code, {}) for code in range(variables[0].size)]
        else:
            raise InputError(f"{self.name!r} reads several variables. Give its likelihood as a function or an array.")
        if not all(isinstance(row, Mapping) for row in rows):
            raise InputError(f"The likelihood of {self.name!r} must give {{outcome: probability}} for each case.")
        return rows

    def _matrix(self, rows: list[Distribution], answer: Variable) -> Floats:
        if len(rows) * answer.size > MAX_LIKELIHOOD_CELLS:
            raise InputError(
                f"The likelihood of {self.name!r} has {len(rows):,} cases and {answer.size:,} outcomes, past the limit "
                f"of {MAX_LIKELIHOOD_CELLS:,} pairs. Give it a plain `noise` instead, or fewer outcomes."
            )
        matrix = np.zeros((len(rows), answer.size))
        for index, row in enumerate(rows):
            for outcome, share in row.items():
                matrix[index, answer.known_code(outcome)] = checked_amount(share, f"A probability of {self.name!r}")
        return matrix
