"""The stored form of an inquiry."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any, Final, Literal
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError

from worthasking.core.likelihoods import NoisyValue, Tabulated
from worthasking.core.machine import Event, Turn
from worthasking.core.problem import Problem
from worthasking.core.situation import Settings
from worthasking.core.steps import Abstain, Commit
from worthasking.errors import InputError, describe_invalid

FORMAT: Final = "worthasking.inquiry"
VERSION: Final = 1
MAX_SAVED_CHARACTERS = 50_000_000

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


@dataclass(frozen=True)
class Ending:
    """How an inquiry ended. It is a record: resuming works the decision out again."""

    kind: Literal["commit", "abstain"]
    values: dict[str, Any]
    confidence: float

    @classmethod
    def of(cls, step: Commit | Abstain) -> "Ending":
        return cls("commit" if isinstance(step, Commit) else "abstain", step.values, step.confidence)


class SavedInquiry(BaseModel):
    """`task` is the fingerprint of the task's structure, `origin` is `Task.origin`, and `context` is the caller's.

    `truth` holds the true values, where they became known afterwards.
    """

    model_config = ConfigDict(allow_inf_nan=False, extra="forbid")

    format: Literal["worthasking.inquiry"]
    version: Literal[1]
    task: str
    policy: str
    settings: Settings
    today: date
    events: list[Event]
    pending: Turn | None = None
    ending: Ending | None = None
    truth: dict[str, Any] = {}
    versions: Versions | None = None
    origin: dict[str, Any] = {}
    context: dict[str, Any] = {}

    @classmethod
    def parse(cls, text: str | bytes) -> "SavedInquiry":
        if len(text) > MAX_SAVED_CHARACTERS:
            raise InputError(f"A saved inquiry has at most {MAX_SAVED_CHARACTERS:,} characters. This is not one.")
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            versions = [each["input"] for each in error.errors() if each["loc"] == ("version",)]
            if versions and isinstance(versions[0], int) and versions[0] > VERSION:
                raise InputError(
                    f"This inquiry was saved in format {versions[0]}, and this release reads up to {VERSION}. "
                    "Upgrade worthasking."
                ) from None
            raise InputError(
                f"This is not a saved inquiry ({describe_invalid(error)}). Pass the text that `to_json()` returned."
            ) from None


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
        # The constant is part of the digests that are already stored.
        allowed = sorted((action.name, action.kind, action.repeatable, True) for action in actions)
        permissions = [sorted(problem.required), allowed]
        _KNOWN[problem] = Versions(beliefs.hexdigest()[:8], _digest(preferences), _digest(permissions))
    return _KNOWN[problem]


def changed_parts(saved: SavedInquiry, problem: Problem) -> list[str]:
    """Return which of the structure, beliefs, preferences and permissions are not those that `saved` ran on."""
    now = versions_of(problem)
    parts = [part for part, digest in vars(saved.versions or now).items() if digest != getattr(now, part)]
    return parts if saved.task == problem.fingerprint else ["structure", *parts]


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
