"""Counts of calls: those made, and those that a dry run expects."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

from worthasking.models import Model, Reply, Request, Usage
from worthasking.tokens import estimate_tokens

_TOKENS_PER_TURN = 4


@dataclass
class Tally:
    """What some calls came to. A total is `None` once any part of it is unknown."""

    outcomes: Counter[str] = field(default_factory=Counter)
    answered_by: Counter[str] = field(default_factory=Counter)
    input_tokens: int | None = 0
    output_tokens: int | None = 0
    dollars: float | None = 0.0

    @property
    def calls(self) -> int:
        return self.outcomes.total() - self.outcomes["not_sent"]

    @property
    def tokens(self) -> int | None:
        return (
            None if self.input_tokens is None or self.output_tokens is None else self.input_tokens + self.output_tokens
        )

    def add(self, reply: Reply) -> None:
        self.outcomes[reply.outcome] += 1
        if not reply.arrived:
            return
        if reply.model:
            self.answered_by[reply.model] += 1
        if reply.usage is None or self.input_tokens is None or self.output_tokens is None:
            self.input_tokens = self.output_tokens = None
        else:
            self.input_tokens += reply.usage.input_tokens
            self.output_tokens += reply.usage.output_tokens
        self.dollars = None if self.dollars is None or reply.dollars is None else self.dollars + reply.dollars

    def to_json(self) -> dict[str, Any]:
        return {
            "calls": self.calls,
            "outcomes": dict(sorted(self.outcomes.items())),
            "tokens": self.tokens,
            "input_tokens": self.input_tokens,
            "output_tokens": self.output_tokens,
            # Rounding takes out the order in which replies arrived.
            "dollars": None if self.dollars is None else round(self.dollars, 10),
            "answered_by": sorted(self.answered_by),
        }


@dataclass
class Forecast:
    """The calls to one model that are still to be made. `most_*` is if every reply reaches its output cap."""

    model: Model
    calls: float = 0.0
    tokens: float = 0.0
    most_tokens: float = 0.0
    dollars: float = 0.0
    most_dollars: float = 0.0

    def add(self, request: Request, calls: float) -> None:
        turns = [request.turns] if isinstance(request.turns, str) else request.turns
        texts = [request.system, *turns, json.dumps(request.schema or "")]
        input_tokens = sum(estimate_tokens(text) + _TOKENS_PER_TURN for text in texts)
        most = Usage(input_tokens, self.model.rules.max_output_tokens)
        likely = replace(most, output_tokens=min(request.typical_output_tokens, most.output_tokens))
        self.calls += calls
        self.tokens += calls * likely.total_tokens
        self.most_tokens += calls * most.total_tokens
        self.dollars += calls * (self.model.dollars(likely) or 0.0)
        self.most_dollars += calls * (self.model.dollars(most) or 0.0)

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model.label,
            "calls": round(self.calls),
            "tokens": round(self.tokens),
            "most_tokens": round(self.most_tokens),
            "dollars": round(self.dollars, 10) if self.model.is_priced else None,
            "most_dollars": round(self.most_dollars, 10) if self.model.is_priced else None,
        }


def dollars_text(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return f"${dollars:,.2f}" if dollars >= 1 or dollars == 0 else f"${dollars:.4f}"


def count_text(count: int | None) -> str:
    return "unknown" if count is None else f"{count:,}"


def failures_text(outcomes: dict[str, int]) -> str:
    """Return the calls that brought no answer, such as "2 cut off, 1 failed"."""
    failures = [f"{count} {name.replace('_', ' ')}" for name, count in outcomes.items() if name != "answered" and count]
    return ", ".join(failures) or "none"
