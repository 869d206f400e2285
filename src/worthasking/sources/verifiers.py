"""Weights from a verifier: a variable matters as much as getting it wrong costs."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from worthasking.core.belief import Belief
from worthasking.errors import InputError

_MAX_TRUTHS = 200
_MAX_WRONG_VALUES = 8


def verifier_weights(
    prior: Belief,
    targets: Sequence[str],
    verify: Callable[[Any, Mapping[str, Any]], float],
    produce: Callable[[Mapping[str, Any]], Any],
    seed: int,
) -> dict[str, float]:
    """Return each target's mean drop in score when it alone is wrong, as a share of the largest drop.

    The mean is over the prior: exact for up to 200 joint values, and over a seeded sample beyond that.
    """
    variables = [prior.variable(name) for name in targets]
    if any(variable.is_open for variable in variables):
        raise InputError("A verifier needs every target's values listed. Close the open ones, or give `weights`.")
    rng = np.random.default_rng(seed)

    def named(codes: tuple[int, ...]) -> dict[str, Any]:
        return {variable.name: variable.values[code] for variable, code in zip(variables, codes, strict=True)}

    @cache
    def output(codes: tuple[int, ...]) -> Any:
        return produce(named(codes))

    drops = np.zeros(len(variables))
    for truth, share in _truths(prior, targets, rng):
        score = float(verify(output(truth), named(truth)))
        for index, variable in enumerate(variables):
            steps = 1 + rng.choice(variable.size - 1, min(variable.size - 1, _MAX_WRONG_VALUES), replace=False)
            for code in ((truth[index] + steps) % variable.size).tolist():
                mistaken = (*truth[:index], code, *truth[index + 1 :])
                drops[index] += share * (score - float(verify(output(mistaken), named(truth)))) / len(steps)
    if not drops.max() > 1e-12:
        raise InputError(
            "The verifier scores wrong values as highly as right ones. It is called as verify(output, true_values), "
            "and must return more for a better output."
        )
    return dict(zip(targets, (drops.clip(0) / drops.max()).round(12).tolist(), strict=True))


def _truths(prior: Belief, targets: Sequence[str], rng: np.random.Generator) -> list[tuple[tuple[int, ...], float]]:
    """Return joint codes of the targets, each with the share of the prior that it stands for."""
    factors = list(dict.fromkeys(prior.factor_of(name) for name in targets))
    if np.prod([float(len(factor.weights)) for factor in factors]) <= _MAX_TRUTHS:
        merged = prior.merging(targets).factor_of(targets[0])
        columns, shares = [merged.hypotheses.codes[name] for name in targets], merged.weights
    else:
        rows = {factor: rng.choice(len(factor.weights), _MAX_TRUTHS, p=factor.weights) for factor in factors}
        columns = [prior.factor_of(name).hypotheses.codes[name][rows[prior.factor_of(name)]] for name in targets]
        shares = np.full(_MAX_TRUTHS, 1 / _MAX_TRUTHS)
    return list(zip(map(tuple, np.column_stack(columns).tolist()), shares.tolist(), strict=True))
