"""A policy's figures. A call that brought no answer is counted apart, and enters none of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, Literal

from worthasking.models import Reply
from worthasking.runs import Tally
from worthasking.studies.intervals import mean_with_interval, paired_interval, share_interval
from worthasking.studies.style.tasks import Brief, Style

Json = dict[str, Any]

PENALTY_PER_KILOTOKEN = 0.02


@dataclass(frozen=True)
class Attempt:
    """One policy on one task: what it asked, the style that it then ordered, and what came of the call."""

    brief: Brief
    style: Style
    reply: Reply
    faults: Sequence[str] = ()
    call_tokens: int = 0
    token_source: Literal["provider", "o200k_base", "bytes"] | None = None
    asked: Sequence[str] = ()
    question_tokens: int = 0

    @property
    def is_scored(self) -> bool:
        return self.reply.answered

    @property
    def tokens(self) -> int:
        return self.question_tokens + self.call_tokens

    def has_right_style(self, weights: Mapping[str, float]) -> bool:
        """Return whether the style was the wanted one in all that the verifier heeds."""
        heeded = (name for name, weight in weights.items() if weight)
        return all(getattr(self.style, name) == getattr(self.brief.wanted, name) for name in heeded)

    def to_json(self) -> Json:
        return {
            "product": self.brief.product.name,
            "asked": list(self.asked),
            "style": self.style._asdict(),
            "outcome": self.reply.outcome,
            "faults": list(self.faults) if self.is_scored else None,
            "tokens": self.tokens if self.is_scored else None,
            "text": self.reply.text,
        }


def search_figures(attempts: Sequence[Attempt]) -> Json:
    """Return the paper's objective, compliance − 0.02 × kilotokens, with its parts. Every attempt must be scored."""
    if not attempts:
        return {"compliance": None, "tokens": None, "tokens_are_estimates": False, "objective": None}
    compliance, tokens = fmean(not each.faults for each in attempts), fmean(each.tokens for each in attempts)
    return {
        "compliance": compliance,
        "tokens": tokens,
        "tokens_are_estimates": _has_estimates(attempts),
        "objective": compliance - PENALTY_PER_KILOTOKEN * tokens / 1000,
    }


def policy_figures(attempts: Sequence[Attempt], weights: Mapping[str, float], checks: Sequence[str]) -> Json:
    """Return means for a task, with 95% intervals. A figure is `None` when too few tasks were scored to give it."""
    scored = [each for each in attempts if each.is_scored]
    compliant = sum(not each.faults for each in scored)
    tokens, tokens_interval = mean_with_interval([each.tokens for each in scored])
    calls = Tally()
    for each in attempts:
        calls.add(each.reply)
    return {
        "tasks": len(attempts),
        "scored": len(scored),
        "compliant": compliant,
        "compliance": compliant / len(scored) if scored else None,
        "compliance_interval": share_interval(compliant, len(scored)) if scored else None,
        # Long texts are cut off more often than short ones, so the scored tasks need not be typical.
        "compliance_bounds": [compliant / len(attempts), 1 - (len(scored) - compliant) / len(attempts)],
        "tokens": tokens,
        "tokens_interval": tokens_interval and [max(end, 0.0) for end in tokens_interval],
        "token_sources": dict(Counter(each.token_source for each in scored)),
        "tokens_are_estimates": _has_estimates(scored),
        "question_tokens": fmean(each.question_tokens for each in attempts),
        "asked": {name: sum(name in each.asked for each in attempts) for name in weights},
        "right_style": sum(each.has_right_style(weights) for each in scored),
        "faults": {check: sum(check in each.faults for each in scored) for check in checks},
        "calls": calls.to_json(),
    }


def paired_difference(ours: Sequence[Attempt], theirs: Sequence[Attempt]) -> Json:
    """Return ours minus theirs, over the tasks on which both were scored."""
    pairs = list(zip(ours, theirs, strict=True))
    scored = [(our, their) for our, their in pairs if our.is_scored and their.is_scored]
    wins = sum(bool(their.faults) and not our.faults for our, their in scored)
    losses = sum(bool(our.faults) and not their.faults for our, their in scored)
    tokens, tokens_interval = mean_with_interval([our.tokens - their.tokens for our, their in scored])
    return {
        "scored": len(scored),
        "same_calls": all(our.style == their.style for our, their in pairs),
        "compliance": (wins - losses) / len(scored) if scored else None,
        "compliance_interval": paired_interval(wins, losses, len(scored)) if scored else None,
        "tokens": tokens,
        "tokens_interval": tokens_interval,
        "tokens_are_estimates": any(map(_has_estimates, scored)),
    }


def _has_estimates(scored: Sequence[Attempt]) -> bool:
    return any(each.token_source != "provider" for each in scored)
