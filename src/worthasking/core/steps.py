"""The four things that an inquiry can tell its host."""

from dataclasses import dataclass
from typing import Any

Candidates = dict[str, list[tuple[Any, float]]]
"""For each variable, its leading values with their probabilities, likeliest first."""


@dataclass(frozen=True)
class Ask:
    """Put `text` to a person, then call `reply(id, words)` or `observe(id, {variable: value})`.

    options: the values on offer for each variable, in the order that `text` shows them.
    schema: the JSON Schema of a form that answers it.
    """

    id: str
    text: str
    variables: tuple[str, ...]
    options: dict[str, list[Any]]
    schema: dict[str, Any]


@dataclass(frozen=True)
class Fetch:
    """Run the retrieval or tool called `action`, then call `observe(id, {variable: value})`; `None` if it failed."""

    id: str
    action: str
    variables: tuple[str, ...]


@dataclass(frozen=True)
class Commit:
    """Go ahead with `values`. `confidence` is the probability that all of those that matter are right."""

    values: dict[str, Any]
    confidence: float
    reason: str


@dataclass(frozen=True)
class Abstain:
    """Do not go ahead. `values` is only the best guess."""

    values: dict[str, Any]
    confidence: float
    reason: str
    candidates: Candidates


Step = Ask | Fetch | Commit | Abstain
