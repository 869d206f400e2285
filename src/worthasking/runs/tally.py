"""Counts of calls: those made, and those that a dry run expects."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from worthasking.models import Model, Reply, Request, Usage
from worthasking.models.wire import parameters_of
from worthasking.tokens import estimate_tokens

_TOKENS_PER_TURN = 4


@dataclass
class Tally:
    """What some calls came to. A total is `None` once any part of it is unknown."""

    outcomes: Counter[str] = field(default_factory=Counter)
    answered_by: set[str] = field(default_factory=set)
    parameters: set[str] = field(default_factory=set)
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
        self.parameters.add(json.dumps(parameters_of(reply.sent)))
        if reply.model:
            self.answered_by.add(reply.model)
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
            "parameters_sent": [json.loads(each) for each in sorted(self.parameters)],
        }


@dataclass
class Forecast:
    """The calls to one model that are still to be made. `most_*` is if every reply reaches its output cap."""

    model: Model
    stored: Tally = field(default_factory=Tally)
    calls: float = 0.0
    input_tokens: float = 0.0
    output_tokens: float = 0.0

    def add(self, request: Request, calls: float) -> None:
        self.calls += calls
        self.input_tokens += calls * sum(map(_likely_tokens, request.texts()))
        self.output_tokens += calls * request.typical_output_tokens

    def to_json(self) -> dict[str, Any]:
        cap, calls = self.model.rules.max_output_tokens, self.calls or 1
        # Replies already stored show how much the model reasons, which nothing else can tell.
        output = (
            self.stored.output_tokens / self.stored.calls if self.stored.output_tokens else self.output_tokens / calls
        )
        figures: dict[str, Any] = {"model": self.model.label, "calls": round(self.calls)}
        for prefix, output_tokens in (("", min(round(output), cap)), ("most_", cap)):
            dollars = self.model.dollars(usage := Usage(round(self.input_tokens / calls), output_tokens))
            figures[f"{prefix}tokens"] = round(self.calls * usage.total_tokens)
            figures[f"{prefix}dollars"] = None if dollars is None else round(self.calls * dollars, 10)
        return figures


@lru_cache(maxsize=64)
def _likely_tokens(text: str) -> int:
    """A table of short cells takes more tokens than its length suggests: about one for each word and sign."""
    return max(estimate_tokens(text), len(re.findall(r"\w+|[^\w\s]", text))) + _TOKENS_PER_TURN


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
