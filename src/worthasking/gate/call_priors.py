"""From the support for each argument of a call, and from past calls, records and samples, to a belief."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from worthasking.core.belief import Belief, Factor
from worthasking.core.hypotheses import Hypotheses
from worthasking.core.information import Floats
from worthasking.core.variables import Variable, value_key
from worthasking.gate.arguments import Argument
from worthasking.gate.past_calls import PastCalls
from worthasking.gate.records import RecordTable
from worthasking.gate.support import Support
from worthasking.gate.support.profile import profile_of

CHANCE_WRONG = {"stated": 0.0001, "implied": 0.005, "default": 0.02}

_CHANCE_PRICED_DEFAULT_WRONG = 0.1
"""Whoever puts a price on a default has reason to doubt it."""
_OPEN_BITS = 16.0
_HINT_SHARE = 0.55
"""What hints share between them. It is low enough that no hint alone reaches the confidence that a commit needs."""
_EXCLUDED_SHARE = 1e-4
_PRIOR_CALLS = 2.0
_MOST_JOINT_HYPOTHESES = 2_048


@dataclass(frozen=True)
class Joint:
    """A prior from past calls over every combination of some arguments' outcomes, the last varying fastest."""

    names: tuple[str, ...]
    weights: tuple[float, ...]


Hints = Mapping[str, Sequence[tuple[Any, float]]]
"""For each argument, values that are likelier than the rest, each with a weight."""


def call_belief(
    supports: Mapping[Argument, Support],
    hints: Hints,
    joints: Sequence[Joint],
    records: RecordTable | None,
    priced: Collection[str],
) -> Belief:
    alone = {
        each.name: _alone(each, support, hints.get(each.name, ()), each.name in priced)
        for each, support in supports.items()
    }
    variables = {name: factor.hypotheses.variables[name] for name, factor in alone.items()}
    factors: list[Factor] = []
    if records:
        given = {each.name: support.value for each, support in supports.items() if support.is_supported}
        unsettled = {each.name: variables[each.name] for each, support in supports.items() if _is_unspoken(support)}
        factors += filter(None, [records.factor(given, unsettled)])
    for joint in joints:
        if not any(name in factor.hypotheses.variables for factor in factors for name in joint.names):
            codes = np.indices([variables[name].size for name in joint.names]).reshape(len(joint.names), -1)
            hypotheses = Hypotheses(
                {name: variables[name] for name in joint.names}, dict(zip(joint.names, codes, strict=True))
            )
            factors.append(Factor.normalised(hypotheses, joint.weights))
    covered = {name for factor in factors for name in factor.hypotheses.variables}
    return Belief([*factors, *(factor for name, factor in alone.items() if name not in covered)])


def _is_unspoken(support: Support) -> bool:
    """Whether the conversation has nothing to say about an argument, so that other sources may."""
    return not (support.is_supported or support.offered or support.excluded)


def _alone(argument: Argument, support: Support, hints: Sequence[tuple[Any, float]], is_priced: bool = False) -> Factor:
    shares = _shares(argument, support, hints)
    if is_priced and support.standing == "default":
        shares = [(shares[0][0], 1 - _CHANCE_PRICED_DEFAULT_WRONG)]
    values = argument.outcomes or tuple({value_key(value): value for value, _ in shares}.values())
    schema = {key: each for key, each in argument.schema.items() if key not in ("title", "default", "enum")}
    description = f"{argument.description} Optional.".strip() if support.standing == "default" else argument.description
    variable = Variable(argument.name, values, description, 0 if argument.choices else _OPEN_BITS, schema=schema)
    weights = [0.0] * variable.size
    for value, share in shares:
        weights[variable.known_code(value)] += share
    rest = [len(values)] if variable.is_open else [code for code, weight in enumerate(weights) if not weight]
    left = 1 - sum(weights)
    for code in rest or range(len(values)):
        weights[code] += left / len(rest or values)
    for excluded in map(variable.code, support.excluded):
        if excluded is not None:
            weights[excluded] *= _EXCLUDED_SHARE
    hypotheses = Hypotheses({argument.name: variable}, {argument.name: np.arange(variable.size)})
    return Factor(hypotheses, np.array(weights) / sum(weights))


def _shares(argument: Argument, support: Support, hints: Sequence[tuple[Any, float]]) -> list[tuple[Any, float]]:
    """Return the values that stand out, with their probabilities. All the others share what is left."""
    if support.standing in CHANCE_WRONG:
        return [(argument.outcome(support.value), 1 - CHANCE_WRONG[support.standing])]
    ranked = [(value, 0.5**rank) for rank, value in enumerate(support.offered)] or list(hints)
    total = sum(weight for _, weight in ranked)
    shares = [(value, _HINT_SHARE * weight / total) for value, weight in ranked]
    if not argument.is_needed:
        shares.append((argument.outcome(None), 0.3 if support.offered else 0.2 if ranked else 0.6))
    if argument.choices and argument.is_needed:  # so that the likeliest of all stays the likeliest
        shares += [(value, (1 - _HINT_SHARE * bool(ranked)) / len(argument.choices)) for value in argument.choices]
    elif not argument.choices and _is_worth_showing(argument, support):
        shares.append((support.value, 0.05))
    return shares


def _is_worth_showing(argument: Argument, support: Support) -> bool:
    """A draft or a name may only need a nod. An invented id, amount or address must not be one click away."""
    if not isinstance(support.value, str):
        return False
    profile = profile_of(argument)
    return profile.is_prose or not (profile.is_id or any(each.isdigit() or each == "@" for each in support.value))


def sampled_hints(
    supports: Mapping[Argument, Support], samples: Sequence[Mapping[str, Any]]
) -> dict[str, list[tuple[Any, float]]]:
    """Return the values that samples of a model agree on. They put likely answers first, and support nothing."""
    hints = {}
    for argument, support in supports.items():
        values = [sample[argument.name] for sample in samples if sample.get(argument.name) is not None]
        values = [
            each for each in values if argument.choices or _is_worth_showing(argument, Support("doubted", each, ""))
        ]
        if values and support.standing in ("doubted", "missing"):
            by_key = {value_key(value): value for value in values}
            hints[argument.name] = [
                (by_key[key], float(n)) for key, n in Counter(map(value_key, values)).most_common(5)
            ]
    return hints


def past_priors(
    supports: Mapping[Argument, Support], past: PastCalls
) -> tuple[list[Joint], dict[str, list[tuple[Any, float]]]]:
    """Return what past calls say of the unsettled arguments, given the supported ones: joint priors, and hints."""
    counts = past.counts()
    given = {
        each.name: each.code(support.value)
        for each, support in supports.items()
        if each.choices and support.is_supported
    }
    alike = [(codes, count) for codes, count in counts if all(codes.get(name) == given[name] for name in given)]
    margins: dict[Argument, Floats] = {}
    hints = {}
    for argument, support in supports.items():
        if not (argument.choices and _is_unspoken(support) and any(argument.name in codes for codes, _ in counts)):
            continue
        base = _alone(argument, support, ()).weights
        overall = _smoothed([argument], counts, base)
        margin = _smoothed([argument], alike, (overall + base) / 2) if given else overall
        # A guess that goes against the habit did not come from it: the model may have understood something.
        if support.value is not None and argument.code(support.value) != margin.argmax():
            hints[argument.name] = list(zip(argument.outcomes, margin.tolist(), strict=True))
        else:
            margins[argument] = margin
    joints = []
    for group in _groups(list(margins)):
        independent = np.ones(1)
        for argument in group:
            independent = np.outer(independent, margins[argument]).ravel()
        weights = _smoothed(group, alike, independent) if len(group) > 1 else independent
        joints.append(Joint(tuple(each.name for each in group), tuple(float(f"{each:.4g}") for each in weights)))
    return joints, hints


def _smoothed(arguments: Sequence[Argument], counts: Sequence[tuple[dict[str, int], int]], base: Floats) -> Floats:
    """Return the shares of each combination among the calls, with `base` counting as a couple more."""
    tally = _PRIOR_CALLS * base.reshape([len(argument.outcomes) for argument in arguments])
    for codes, count in counts:
        if all(argument.name in codes for argument in arguments):
            tally[tuple(codes[argument.name] for argument in arguments)] += count
    shares: Floats = tally.ravel() / tally.sum()
    return shares


def _groups(arguments: list[Argument]) -> Iterator[list[Argument]]:
    group: list[Argument] = []
    for argument in arguments:
        if group and math.prod(len(each.outcomes) for each in (*group, argument)) > _MOST_JOINT_HYPOTHESES:
            yield group
            group = []
        group.append(argument)
    if group:
        yield group
