"""A policy's figures. A call that brought no answer is counted apart, and enters none of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import Any

import numpy as np

from worthasking.oqa.estimate import mean_interval
from worthasking.runs import Tally
from worthasking.studies.intervals import paired_interval, share_interval
from worthasking.studies.style.policies import Consultation
from worthasking.studies.style.tasks import ATTRIBUTES, Brief
from worthasking.studies.style.verifier import CHECKS, faults
from worthasking.studies.style.writers import Draft, template_description

Json = dict[str, Any]

PENALTY_PER_KILOTOKEN = 0.02


@dataclass(frozen=True)
class Attempt:
    """One policy on one task."""

    brief: Brief
    consultation: Consultation
    draft: Draft

    @property
    def is_scored(self) -> bool:
        return self.draft.reply.answered

    @cached_property
    def faults(self) -> list[str]:
        return faults(self.draft.reply.text, self.brief.product, self.brief.wanted)

    @property
    def tokens(self) -> int:
        return self.consultation.question_tokens + self.draft.tokens

    @property
    def has_right_style(self) -> bool:
        """Whether a writer that obeyed would have passed."""
        product = self.brief.product
        return not faults(template_description(product, self.consultation.style), product, self.brief.wanted)

    def to_json(self) -> Json:
        return {
            "product": self.brief.product.name,
            "asked": list(self.consultation.asked),
            "style": self.consultation.style._asdict(),
            "outcome": self.draft.reply.outcome,
            "faults": self.faults if self.is_scored else None,
            "tokens": self.tokens if self.is_scored else None,
            "text": self.draft.reply.text,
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


def policy_figures(attempts: Sequence[Attempt]) -> Json:
    """Return means for a task, with 95% intervals. A figure is `None` when too few tasks were scored to give it."""
    scored = [each for each in attempts if each.is_scored]
    compliant, tokens = sum(not each.faults for each in scored), [each.tokens for each in scored]
    calls = Tally()
    for each in attempts:
        calls.add(each.draft.reply)
    return {
        "tasks": len(attempts),
        "scored": len(scored),
        "compliant": compliant,
        "compliance": compliant / len(scored) if scored else None,
        "compliance_interval": share_interval(compliant, len(scored)) if scored else None,
        # Long texts are cut off more often than short ones, so the scored tasks need not be typical.
        "compliance_bounds": [compliant / len(attempts), 1 - (len(scored) - compliant) / len(attempts)],
        "tokens": fmean(tokens) if scored else None,
        "tokens_interval": _tokens_interval(tokens),
        "token_sources": dict(Counter(each.draft.token_source for each in scored)),
        "tokens_are_estimates": _has_estimates(scored),
        "question_tokens": fmean(each.consultation.question_tokens for each in attempts),
        "asked": {name: sum(name in each.consultation.asked for each in attempts) for name in ATTRIBUTES},
        "right_style": sum(each.has_right_style for each in scored),
        "faults": {check: sum(check in each.faults for each in scored) for check in CHECKS},
        "calls": calls.to_json(),
    }


def paired_difference(ours: Sequence[Attempt], theirs: Sequence[Attempt]) -> Json:
    """Return ours minus theirs, over the tasks on which both were scored."""
    pairs = list(zip(ours, theirs, strict=True))
    scored = [(our, their) for our, their in pairs if our.is_scored and their.is_scored]
    wins = sum(bool(their.faults) and not our.faults for our, their in scored)
    losses = sum(bool(our.faults) and not their.faults for our, their in scored)
    tokens = [our.tokens - their.tokens for our, their in scored]
    return {
        "scored": len(scored),
        "same_calls": all(our.consultation.style == their.consultation.style for our, their in pairs),
        "compliance": (wins - losses) / len(scored) if scored else None,
        "compliance_interval": paired_interval(wins, losses, len(scored)) if scored else None,
        "tokens": fmean(tokens) if scored else None,
        "tokens_interval": list(mean_interval(np.array(tokens, dtype=float))) if len(tokens) > 1 else None,
        "tokens_are_estimates": any(map(_has_estimates, scored)),
    }


def _has_estimates(scored: Sequence[Attempt]) -> bool:
    return any(each.draft.token_source != "provider" for each in scored)


def _tokens_interval(tokens: Sequence[int]) -> list[float] | None:
    return [max(end, 0.0) for end in mean_interval(np.array(tokens, dtype=float))] if len(tokens) > 1 else None
