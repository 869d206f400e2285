"""Fitting a gate's profile to arguments that are known to have been right or wrong.

A reader's marks on an audit and users' answers in saved inquiries give the same kind of example. The fit is a logistic
regression that starts from the gate's own log-odds, with a normal prior on each shift. Each argument has shifts of its
own. A kind of evidence gets one for all tools only if the examples show it on two or more, so that what one tool
teaches stays with that tool.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, Field, field_validator

from worthasking.check.arguments import dotted
from worthasking.core.evidence import Reading
from worthasking.core.saved import SavedInquiry
from worthasking.core.variables import value_key
from worthasking.errors import InputError
from worthasking.gate import risk
from worthasking.gate.config import MODEL_TURN_COST
from worthasking.gate.profile import Profile, current_status, status_in
from worthasking.gate.saved import saved_call

FEATURE_VARIANCE, ARGUMENT_VARIANCE = 10.0, 30.0
"""How far a shift is expected to be from 0 before any example, in squared log-odds. Wider ones would let a
single mistaken mark silence an argument."""

_FOLDS = 10
_MAX_STEPS = 100


class Example(BaseModel, frozen=True):
    """One argument of one call, and whether the model's value for it was right. It holds no value."""

    tool: str
    argument: str
    features: tuple[str, ...] = Field(min_length=1)
    stake: float
    value_was: Literal["right", "wrong"]
    conversation: int | None = None

    @field_validator("features")
    @classmethod
    def _current(cls, features: tuple[str, ...]) -> tuple[str, ...]:
        """Marks of the second release name finer statuses, and cross them with circumstances after the first three."""
        parts = (each.rpartition(": ") for each in features[:3])
        return tuple(head + colon + current_status(status) for head, colon, status in parts)


@dataclass(frozen=True)
class Tuning:
    """A fitted profile. `held` counts what the gate holds before and after, among calls that the fit did not see."""

    profile: Profile
    held: dict[str, tuple[int, int]]

    def __str__(self) -> str:
        width = max(map(len, self.held))
        rows = [f"  {name:{width}} {before:>8,} {after:>8,}" for name, (before, after) in self.held.items()]
        heading = f"{'Held, when left out of the fit:':{width + 2}} {'before':>8} {'after':>8}"
        return "\n".join([f"Marks and live outcomes fitted: {self.profile.examples:,}.", heading, *rows])


def outcomes(saved: SavedInquiry) -> Iterator[Example]:
    """Yield an example for each argument that the user answered about, or whose true value was confirmed."""
    call = saved_call(saved)
    findings = {each.argument: each for each in call.findings}
    spoken = (event for event in saved.events if not event.turn or event.turn.actions[0] in findings)
    readings = {name: each for event in spoken for name, each in event.readings.items() if each.kind != "unclear"}
    readings |= {
        name: Reading("value", each) for name, each in dotted(saved.truth, findings).items() if each is not None
    }
    for name, reading in readings.items():
        finding = findings.get(name)
        if finding and finding.status not in risk.FIXED_CHANCES and reading.kind in ("value", "excludes"):
            is_right = reading.kind == "value" and value_key(reading.value) == value_key(finding.value)
            value_was: Any = "right" if is_right else "wrong"
            yield Example(
                tool=call.tool, argument=name, features=finding.features, stake=finding.stake, value_was=value_was
            )


def fit_profile(examples: Sequence[Example]) -> Profile:
    """Return the most probable shifts, found by Newton's method."""
    counts = Counter((each.tool, each.argument, each.features, each.value_was == "wrong") for each in examples)
    tools_with = Counter(name for name, _ in {(name, key[0]) for key in counts for name in key[2] if ":" in name})
    shared = sorted(name for name, count in tools_with.items() if count > 1)
    own = sorted({(tool, argument, features[0]) for tool, argument, features, _ in counts})
    column_of = {term: column for column, term in enumerate([*shared, *own])}
    design = np.zeros((len(counts), len(column_of)))
    for row, (tool, argument, features, _) in enumerate(counts):
        design[row, [column_of[term] for term in ((tool, argument, features[0]), *features) if term in column_of]] = 1
    start, is_wrong = np.array([_log_odds(key[2]) for key in counts]), np.array([key[3] for key in counts])
    precisions = 1 / np.repeat([FEATURE_VARIANCE, ARGUMENT_VARIANCE], [len(shared), len(own)])
    shifts, repeats = np.zeros(len(column_of)), np.array(list(counts.values()))
    for _ in range(_MAX_STEPS):
        chances = 1 / (1 + np.exp(-start - design @ shifts))
        curvature = (design.T * (repeats * chances * (1 - chances))) @ design + np.diag(precisions)
        step = np.linalg.solve(curvature, design.T @ (repeats * (is_wrong - chances)) - precisions * shifts)
        shifts += step / (reach := np.abs(design @ step).max(initial=1))  # a longer step can overshoot
        if reach == 1 and np.abs(step).max(initial=0) < 1e-3:
            break
    rounded = shifts.round(2).tolist()
    tools: dict[str, dict[str, dict[str, float]]] = {}
    for (tool, argument, feature), shift in zip(own, rounded[len(shared) :], strict=True):
        tools.setdefault(tool, {}).setdefault(argument, {})[feature] = shift
    return Profile(examples=len(examples), features=dict(zip(shared, rounded, strict=False)), tools=tools)


def tune(examples: Sequence[Example]) -> Tuning:
    """Fit a profile, and count what it holds with each tenth of the conversations left out of the fit in turn."""
    if not examples:
        raise InputError(
            "There is nothing to fit. Give --marks on findings that a profile can change, or a log of saved inquiries "
            "that users answered."
        )
    groups = [each.conversation or -number for number, each in enumerate(examples, 1)]
    fold_of = {group: number % _FOLDS for number, group in enumerate(dict.fromkeys(groups))}
    held = {"right": np.zeros(2, int), "wrong": np.zeros(2, int)}
    for fold in set(fold_of.values()):
        profile = fit_profile([each for each, group in zip(examples, groups, strict=True) if fold_of[group] != fold])
        for each in (each for each, group in zip(examples, groups, strict=True) if fold_of[group] == fold):
            log_odds = _log_odds(each.features) + np.array([0, profile.shift(each.tool, each.argument, each.features)])
            held[each.value_was] += each.stake / (1 + np.exp(-log_odds)) > MODEL_TURN_COST
    rows = {f"values that were {name}": (int(before), int(after)) for name, (before, after) in held.items()}
    return Tuning(fit_profile(examples), rows)


def _log_odds(features: Sequence[str]) -> float:
    chance = min(max(risk.usual_chance(status_in(features)), risk.MIN_CHANCE), 1 - risk.MIN_CHANCE)
    return math.log(chance / (1 - chance))
